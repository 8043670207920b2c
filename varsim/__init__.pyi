from . import closed_forms as closed_forms
from . import experiments as experiments
from . import figures as figures
from . import learning as learning
from . import problems as problems
from . import testing as testing
from .auditing import audit as audit
from .comparison import compare as compare
from .dynamics import gradient as gradient
from .dynamics import values as values
from .estimators import GAE as GAE
from .estimators import Estimator as Estimator
from .estimators import ImportanceWeighted as ImportanceWeighted
from .estimators import Reinforce as Reinforce
from .estimators import RewardToGo as RewardToGo
from .importance import importance_weights as importance_weights
from .learning import train as train
from .learning import train_cartpole as train_cartpole
from .policies import Softmax as Softmax
from .problems import MDP as MDP
from .sampling import simulate as simulate
from .solving import Intractable as Intractable
from .solving import exact as exact

__version__: str
