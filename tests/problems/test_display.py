import varsim as vs


def test_a_notebook_shows_every_outcome_as_text():
    mdp = vs.problems.stop_or_go().replace(
        state_names=["<b>\x1b"], action_names=["go", "stop"], reward=[1.5, 2], reward_std=[0, 3]
    )
    page = mdp._repr_html_()
    assert "1 state, 2 actions, horizon 3, gamma 1" in page
    assert r"<td>go</td><td>1</td><td>&lt;b&gt;\x1b</td><td>1.5</td>" in page
    assert "<td>(the episode ends)</td><td>2 + noise of sd 3</td>" in page
    assert "<b>" not in page


def test_a_large_problem_shows_its_beginning():
    page = vs.problems.random_sparse()._repr_html_()
    assert "the first 60 of 384 outcomes" in page
    assert "one of 32 equally likely states" in page
