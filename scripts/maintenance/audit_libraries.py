"""Audit the functions of public RL libraries, for the table in docs/audit.md.

    pip download --no-deps -d wheels verl trl openrlhf stable-baselines3 tianshou torchrl rlax
    python scripts/maintenance/audit_libraries.py wheels [WORD]

Nothing is installed. Functions are read from the wheels and run as they are, less their
decorators; a stand-in holds the default settings of the trainer around them. A library's
whitening is its own statement too. WORD picks the rows whose name holds it, and prints them whole.
"""

import ast
import sys
import time
import zipfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from types import SimpleNamespace as Bag
from unittest.mock import MagicMock

import jax
import numpy as np
import torch

import varsim as vs


class Wheel:
    def __init__(self, name):
        (path,) = Path(sys.argv[1]).glob(f"{name}-*.whl")
        self.name, self.archive = " ".join(path.name.split("-")[:2]), zipfile.ZipFile(path)

    def nodes(self, file):
        (member,) = (name for name in self.archive.namelist() if name.endswith(file))
        return list(ast.walk(ast.parse(self.archive.read(member))))

    def functions(self, file, **imports):
        """A file's functions and methods. Of two with one name, the first."""
        namespace = {"np": np, "torch": torch, "defaultdict": defaultdict} | imports
        for node in reversed(self.nodes(file)):
            if isinstance(node, ast.FunctionDef):
                node.decorator_list = []
                source = f"from __future__ import annotations\n{ast.unparse(node)}"
                try:
                    exec(compile(source, file, "exec"), namespace)
                except (NameError, SyntaxError, AttributeError):  # it needs the rest of the library
                    continue
        return Bag(**namespace)

    def statement(self, file, start, result):
        """The statement that starts so, as a function from its variables to one of them."""
        statements = (n for n in self.nodes(file) if isinstance(n, ast.If | ast.Assign))
        code = compile(
            next(s for s in map(ast.unparse, statements) if s.startswith(start)), file, "exec"
        )

        def run(**variables):
            exec(code, variables)
            return variables[result]

        return run


class Config(dict):
    __getattr__ = dict.get


def verl():
    wheel = Wheel("verl")
    groups = wheel.functions(
        "verl/utils/groupwise.py", get_device_name=lambda: "cpu", os=MagicMock()
    )
    core = wheel.functions(
        "verl/trainer/ppo/core_algos.py",
        verl_F=wheel.functions("verl/utils/torch_functional.py"),
        as_torch_index=groups.as_torch_index,
        ActorConfig=Config,
        AlgoConfig=Bag,
    )
    for name in ("rloo", "rloo_vectorized", "grpo", "opo", "gpg"):
        yield wheel, name, "tokens", getattr(core, f"compute_{name}_outcome_advantage"), {}
    no_std = partial(core.compute_grpo_outcome_advantage, norm_adv_by_std_in_grpo=False)
    yield wheel, "grpo, no std", "tokens", no_std, {}
    yield wheel, "grpo", "tokens", core.compute_grpo_outcome_advantage, {"against": "grpo"}
    yield wheel, "gae", "tokens", core.compute_gae_advantage_return, {}
    plus = partial(core.compute_reinforce_plus_plus_outcome_advantage, config=Config(gamma=1.0))
    yield wheel, "reinforce++", "tokens", plus, {}
    config = Config(norm_adv_by_std_in_grpo=False)
    passk = partial(core.compute_grpo_passk_outcome_advantage, config=config)
    yield wheel, "pass@k, no std", "tokens", passk, {"objective": "pass@4"}

    actor = Config(clip_ratio=0.2, global_batch_info={})
    ppo = partial(core.compute_policy_loss_vanilla, config=actor)
    for mode in ("token-mean", "seq-mean-token-mean", "seq-mean-token-sum"):
        yield wheel, f"vanilla loss, {mode}", "loss", partial(ppo, loss_agg_mode=mode), {}
    yield wheel, "vanilla loss", "loss", ppo, {"against": "dual_clip"}
    for name, settings in (("gspo", "clip_low=0.2, clip_high=0.2"), ("cispo", "clip_low=0.2")):
        loss = partial(getattr(core, f"compute_policy_loss_{name}"), config=actor)
        yield wheel, f"{name} loss", "loss", loss, {"against": f"{name}({settings})"}


def trl():
    wheel, file = Wheel("trl"), "trl/trainer/grpo_trainer.py"
    tools = wheel.functions("trl/trainer/utils.py")
    compute_loss = wheel.functions(file, nanmin=tools.nanmin, nanmax=tools.nanmax)._compute_loss
    scale = wheel.statement(file, "if self.multi_objective_aggregation ==", "advantages")
    unscored = wheel.statement(file, "advantages = torch.nan_to_num", "advantages")
    quiet = lambda x, *_, **__: x  # noqa: E731

    def trainer(**settings):
        defaults = {"loss_type": "dapo", "scale_rewards": "group", "beta": 0.0}
        defaults |= {"importance_sampling_level": "token", "epsilon_low": 0.2, "epsilon_high": 0.2}
        return Config(
            defaults | settings,
            multi_objective_aggregation="sum_then_normalize",
            reward_weights=torch.ones(1),
            top_entropy_quantile=1.0,
            current_gradient_accumulation_steps=1,
            model=Bag(training=True),
            args=Config(use_bias_correction_kl=True, steps_per_generation=1),
            accelerator=Bag(num_processes=1, gather=quiet, reduce=quiet),
            _metrics=defaultdict(partial(defaultdict, list)),
        )

    def loss_of(**settings):
        def loss(log_probs, rewards, mask, old_log_probs):
            return with_kl(log_probs, rewards, mask, old_log_probs, None)

        def with_kl(log_probs, rewards, mask, old_log_probs, ref_log_probs):
            self, returns = (
                trainer(max_completion_length=mask.shape[1], **settings),
                (rewards * mask).sum(1),
            )
            self["_get_per_token_logps_and_entropies"] = lambda *_, **__: (log_probs, mask, None)
            advantages = scale(
                self=self,
                rewards_per_func=returns[:, None],
                unscorable_mask=returns.isnan(),
                num_generations=4,
                device="cpu",
                torch=torch,
                nanstd=tools.nanstd,
            )
            advantages = unscored(advantages=advantages, torch=torch)
            inputs = dict.fromkeys(("prompt_ids", "prompt_mask", "completion_ids"), mask)
            inputs |= {"completion_mask": mask, "num_items_in_batch": mask.sum()}
            inputs |= {"old_per_token_logps": old_log_probs, "ref_per_token_logps": ref_log_probs}
            return compute_loss(self, None, inputs | {"advantages": advantages})

        return with_kl if settings.get("beta") else loss

    plain = {"loss_type": "dr_grpo", "scale_rewards": "none"}
    for settings in (
        {},
        {"loss_type": "grpo"},
        {"loss_type": "dr_grpo"},
        {"scale_rewards": "batch"},
        {"scale_rewards": "none"},
        plain,
        plain | {"beta": 0.04},
    ):
        name = ", ".join(f"{key}={value}" for key, value in settings.items()) or "defaults"
        yield wheel, name, "loss", loss_of(**settings), {"kl_coef": settings.get("beta", 0)}
    yield wheel, "loss_type=grpo", "loss", loss_of(loss_type="grpo"), {"against": "grpo(eps=1e-4)"}
    yield wheel, "dr_grpo, none", "loss", loss_of(**plain), {"against": "dr_grpo"}


def openrlhf():
    wheel, file = Wheel("openrlhf"), "ppo_utils/experience_maker.py"
    maker = wheel.functions(file)
    normalise = wheel.statement(file, "if args.algo.advantage.estimator in ['gae'", "experiences")

    def whiten(advantages, mask):
        args = Bag(algo=Bag(advantage=Bag(estimator="gae", no_std_norm=False)))
        batch = Bag(advantages=advantages, action_mask=mask)
        return normalise(args=args, experiences=[batch], torch=torch)[0].advantages

    def returns(rewards: torch.Tensor, mask):
        return maker.get_cumulative_returns(None, rewards, mask, 1.0)

    def gae(rewards: torch.Tensor, mask, values, lam):
        return maker.get_advantages_and_returns(None, values, rewards, mask, 1.0, lam)[0]

    def whitened_returns(rewards: torch.Tensor, mask):
        return whiten(returns(rewards, mask), mask)

    def whitened_gae(rewards: torch.Tensor, mask, values, lam):
        return whiten(gae(rewards, mask, values, lam), mask)

    for fn in (whitened_returns, returns, whitened_gae, gae):
        yield wheel, fn.__name__, "tokens", fn, {}
    for fn in (whitened_gae, gae):
        yield wheel, f"{fn.__name__}, its default lam of 1", "tokens", partial(fn, lam=1.0), {}


def stable_baselines3():
    wheel = Wheel("stable_baselines3")
    compute = wheel.functions("common/buffers.py").compute_returns_and_advantage
    normalise = wheel.statement("ppo/ppo.py", "if self.normalize_advantage", "advantages")

    def gae(rewards, values, next_values, terminated, truncated, gamma, lam):
        dones = np.maximum(terminated, truncated)
        # Its collector adds the bootstrap at a time limit to the reward.
        rewards = rewards + gamma * next_values * truncated * (1 - terminated)
        buffer = Bag(rewards=rewards, values=values, gamma=gamma, gae_lambda=lam)
        buffer.buffer_size, buffer.episode_starts = len(rewards), np.roll(dones, 1, 0)
        buffer.advantages = np.zeros(rewards.shape, np.float32)
        compute(buffer, torch.tensor(next_values[-1]), dones[-1])
        return buffer.advantages, buffer.returns

    def whitened_gae(rewards, values, next_values, terminated, truncated, gamma, lam):
        advantages, returns = gae(rewards, values, next_values, terminated, truncated, gamma, lam)
        flat = normalise(
            self=Bag(normalize_advantage=True), advantages=torch.tensor(advantages).ravel()
        )
        return flat.reshape(rewards.shape), returns

    yield wheel, "whitened_gae", "rollout", whitened_gae, {}
    yield wheel, "gae", "rollout", gae, {}
    yield wheel, "gae", "rollout", gae, {"against": "gae"}


def tianshou():
    wheel = Wheel("tianshou")
    compute = wheel.functions("algorithm/algorithm_base.py")._gae
    normalise = wheel.statement("modelfree/ppo.py", "if self.advantage_normalization", "advantages")

    def gae(rewards, values, next_values, terminated, truncated, gamma, lam):
        ends = np.maximum(terminated, truncated)
        return compute(values, next_values * (1 - terminated), rewards, ends, gamma, lam)

    def whitened_gae(rewards, values, next_values, terminated, truncated, gamma, lam):
        advantages = gae(rewards, values, next_values, terminated, truncated, gamma, lam)
        self = Bag(advantage_normalization=True, _eps=1e-8)
        return normalise(self=self, advantages=torch.tensor(advantages))

    yield wheel, "whitened_gae", "steps", whitened_gae, {}
    yield wheel, "gae", "steps", gae, {}
    yield wheel, "gae", "steps", gae, {"against": "gae"}


def torchrl():
    wheel = Wheel("torchrl")
    compute = wheel.functions("objectives/value/functional.py").generalized_advantage_estimate

    def gae(rewards: torch.Tensor, values, next_values, terminated, dones, gamma, lam):
        columns = (x[:, None] for x in (values, next_values, rewards, dones > 0, terminated > 0))
        return tuple(x[:, 0] for x in compute(gamma, lam, *columns))

    yield wheel, "gae", "steps", gae, {}
    yield wheel, "gae", "steps", gae, {"against": "gae"}


def rlax():
    wheel = Wheel("rlax")
    imports = {"jax": jax, "jnp": jax.numpy, "chex": MagicMock(unsafe=True), "VTraceOutput": Bag}
    compute = wheel.functions("_src/vtrace.py", **imports).vtrace_td_error_and_advantage

    def vtrace(rewards, values, next_values, terminated, truncated, gamma, ratios):
        # It knows no time limits, so the bootstrap goes into the reward.
        discounts = gamma * (1 - terminated)
        rewards, discounts = (
            rewards + discounts * truncated * next_values,
            discounts * (1 - truncated),
        )
        return compute(values, next_values, rewards, discounts, ratios).pg_advantage

    yield wheel, "vtrace", "steps", vtrace, {}
    yield wheel, "vtrace", "steps", vtrace, {"against": "vtrace"}


def main():
    torch.set_num_threads(1)
    word = "".join(sys.argv[2:3])
    for library in (verl, trl, openrlhf, stable_baselines3, tianshou, torchrl, rlax):
        for wheel, name, kind, fn, options in library():
            if word in (title := f"{wheel.name}: {name}"):
                began = time.process_time()
                report = str(vs.audit(fn, kind=kind, **options))
                print(f"== {title} ({time.process_time() - began:.1f} s)")
                print(report if word else report.partition("\n\n")[0], flush=True)


if __name__ == "__main__":
    main()
