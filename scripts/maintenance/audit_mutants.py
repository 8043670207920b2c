"""Measure the audit by mutation: spoil correct functions, and count the mutants that it tells.

    python scripts/maintenance/audit_mutants.py [--sample N] [--seed S]

A mutant has one small change to the syntax tree of a function in audit_originals.py. It counts if
it runs, and its output differs from the original's on ordinary input. That input is drawn here,
by code that shares nothing with the audit. The exit status is 1 if a mutant gets through.
"""

import argparse
import ast
import copy
import inspect
import random
import sys
import warnings
from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from audit_originals import BIASED, KL_COEF, ORIGINALS
from tabulate import tabulate

import varsim as vs

OPERATORS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.Or: ast.And,
    ast.Eq: ast.NotEq,
    ast.Gt: ast.Lt,
}
PAIRS = [
    ("terminated", "truncated"),
    ("values", "next_values"),
    ("gamma", "lam"),
    ("gamma", "gae_lambda"),
    ("log_probs", "old_log_probs"),
    ("log_prob", "old_log_prob"),
    ("sum", "mean"),
    ("min", "max"),
    ("minimum", "maximum"),
]
SPELLINGS = {
    "gae_lambda": "lam",
    "log_prob": "log_probs",
    "old_log_prob": "old_log_probs",
    "response_mask": "mask",
}


def partners(name):
    return [a if name == b else b for a, b in PAIRS if name in (a, b)]


def expression(text):
    return ast.parse(text, mode="eval").body


def replacements(node):
    """Each thing that could stand in a node's place, with the family of that slip."""
    if isinstance(node, ast.BinOp | ast.BoolOp):
        terms = node.values if isinstance(node, ast.BoolOp) else (node.left, node.right)
        for term in terms:
            yield "dropped mask" if "mask" in ast.unparse(node) else "dropped term", term
        if type(node.op) in OPERATORS:
            changed = copy.copy(node)
            changed.op = OPERATORS[type(node.op)]()
            yield "sign or operator", changed
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in OPERATORS:
        operator = OPERATORS[type(node.ops[0])]()
        yield "sign or operator", ast.Compare(node.left, [operator], node.comparators)
    elif isinstance(node, ast.UnaryOp):
        yield "sign or operator", node.operand
    elif isinstance(node, ast.Constant) and type(node.value) in (int, float):
        value = node.value
        for other in (value + 1, value - 1) if isinstance(value, int) else (value * 1.05 or 1.0,):
            yield "constant", ast.Constant(other)
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        for other in partners(node.id):
            yield "wrong name", expression(other)
        if node.id in ("t", "u", "n", "start"):
            for index in (f"{node.id} - 1", f"max({node.id} - 1, 0)", "0"):
                yield "index", expression(index)
        if node.id.endswith("mask"):
            yield "shifted mask", expression(f"{node.id}[:, [0, *range({node.id}.shape[1] - 1)]]")
    elif isinstance(node, ast.Attribute):
        for other in partners(node.attr):
            yield "wrong name", ast.Attribute(node.value, other, ast.Load())
    elif isinstance(node, ast.Call):
        if getattr(node.func, "attr", "") in ("detach", "clamp", "exp", "flip"):
            yield "dropped term", node.func.value
        if getattr(node.func, "id", "") == "reversed":
            yield "index", node.args[0]
        if getattr(node.func, "id", "") == "range":
            for part in ("[1:]", "[:-1]"):
                yield "index", expression(ast.unparse(node) + part)


class Mutant(NamedTuple):
    original: str
    family: str
    change: str
    source: str

    @property
    def kind(self):
        return self.original.split("_")[0]

    def function(self):
        namespace = {"np": np, "torch": torch}
        exec(self.source, namespace)
        return namespace[self.original]


def mutants(name):
    tree, seen = ast.parse(inspect.getsource(ORIGINALS[name])), set()
    for parent in list(ast.walk(tree)):
        for field, value in ast.iter_fields(parent):
            holder = value if isinstance(value, list) else vars(parent)
            for key in range(len(value)) if isinstance(value, list) else [field]:
                node = holder[key]
                for family, other in replacements(node):
                    holder[key] = other
                    source = ast.unparse(tree)
                    holder[key] = node
                    if source not in seen:
                        seen.add(source)
                        change = f"line {node.lineno}: {ast.unparse(node)} -> {ast.unparse(other)}"
                        yield Mutant(name, family, change, source)


def ordinary_input(kind, rng):
    shape = {"group": (4,), "steps": (30,), "rollout": (12, 5)}.get(kind, (8, 12))
    given = {name: rng.normal(size=shape) for name in ("rewards", "values", "next_values")}
    if kind in ("tokens", "loss"):
        mask = (np.arange(12) < rng.integers(2, 13, (8, 1))) & (rng.random(shape) < 0.9)
        mask[:, 0] = True
        given |= {"mask": 1.0 * mask, "rewards": given["rewards"] * mask}
        given |= {"group_ids": np.arange(8) // 4, "advantages": rng.normal(size=shape)}
    ending = rng.choice(3, shape, p=[0.8, 0.1, 0.1])
    given |= {"terminated": 1.0 * (ending == 1), "truncated": 1.0 * (ending == 2)}
    given["next_values"][:-1] = np.where(
        ending, given["next_values"], np.roll(given["values"], -1, 0)
    )[:-1]
    log_ratios, log_probs = rng.normal(0, 0.5, shape), -2 - rng.random(shape)
    given |= {"log_probs": log_probs, "old_log_probs": log_probs - log_ratios}
    given |= {"log_ratios": log_ratios, "rhos": np.exp(log_ratios)}
    return given | {"ref_log_probs": -2 - rng.random(shape), "gamma": 0.97, "lam": 0.9}


def output(name, fn, given):
    """The unmasked advantages and value targets, or a loss's gradient."""
    given = copy.deepcopy(given)
    if name == "loss_gspo":
        given["advantages"] = given["advantages"][:, 0]
    if name.startswith("loss"):
        given = {key: torch.as_tensor(x) for key, x in given.items()}
        given["log_probs"].requires_grad_()
    result = fn(*(given[SPELLINGS.get(p, p)] for p in inspect.signature(fn).parameters))
    if name.startswith("loss"):
        if result.requires_grad:
            result.backward()
        gradient = given["log_probs"].grad
        return np.zeros(given["mask"].shape) if gradient is None else gradient.numpy()
    result = np.array(result if isinstance(result, tuple) else [result], float)
    if result.shape[1:] != given["rewards"].shape:
        raise ValueError("wrong shape")
    return np.where(given["mask"], result, 0) if "mask" in given else result


def effect(mutant):
    """Whether on ordinary input it "crashes", "differs" or is "equivalent"."""
    rng, fn, differs = np.random.default_rng(1), mutant.function(), False
    with warnings.catch_warnings(action="ignore"):
        for given in (ordinary_input(mutant.kind, rng) for _ in range(20)):
            right = output(mutant.original, ORIGINALS[mutant.original], given)
            try:
                got = output(mutant.original, fn, given)
            except Exception:
                return "crashes"
            differs |= not np.allclose(got, right, rtol=1e-4, atol=1e-6)
    return "differs" if differs else "equivalent"


def judged(name, fn):
    report = vs.audit(fn, kind=name.split("_")[0], kl_coef=KL_COEF.get(name, 0))
    return report.verdict, {finding.name for finding in report.findings}


@cache
def judged_original(name):
    return judged(name, ORIGINALS[name])


def told(mutant):
    """Whether its verdict or findings differ from the original's, and whether `against` tells."""
    fn, original = mutant.function(), ORIGINALS[mutant.original]
    alone = judged(mutant.original, fn) != judged_original(mutant.original)
    return alone, vs.audit(fn, kind=mutant.kind, against=original).verdict != "same"


@cache
def shuffled_mutants(seed):
    every = [mutant for name in ORIGINALS for mutant in mutants(name)]
    return random.Random(seed).sample(every, len(every))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, help="mutants to generate; by default, all")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    effects, counts, missed = Counter(), {}, 0
    for mutant in shuffled_mutants(options.seed)[: options.sample]:
        effects[result := effect(mutant)] += 1
        if result == "differs":
            alone, against = told(mutant)
            sort = f"original {'biased' if mutant.original in BIASED else 'unbiased'}"
            for key in (f"kind {mutant.kind}", f"slip: {mutant.family}", sort, "all"):
                counts[key] = counts.get(key, 0) + np.array([1, alone, against, alone or against])
            missed += not (alone or against)
            if not (alone and against):
                where = "`against`" if alone else "the audit alone" if against else "EVERYTHING"
                print(f"missed by {where}: {mutant.original}, {mutant.change}")
    print(f"{len(ORIGINALS)} functions; mutants: {dict(effects)}")
    rows = [
        [key, n[0], *(f"{k} ({k / n[0]:.1%})" for k in n[1:])] for key, n in sorted(counts.items())
    ]
    print(tabulate(rows, ["", "mutants", "verdict or finding", "against", "either"]))
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
