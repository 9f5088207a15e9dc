"""The aimed cases. All run on the product's core, and share a budget of samples."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import itemgetter, methodcaller

import numpy as np

from ginisvm.fixed.machine import FixedMachine
from ginisvm.fixed.noise import Damaged
from ginisvm.parts import Register
from ginisvm.support.arrays import Ints, Marks
from ginisvm_rtl.datapath.core import Core

from ..case import NO_ROW, Case, Rewrite
from ..traffic import Traffic
from .fills import basic_scenes, candidate_scenes, changes, input_stage_scenes, scene_goals
from .goals import Goals, cover, differ, register_goals, stacked, taken
from .scenes import Scene, Steering
from .search import (
    Rng,
    any_arguments,
    score_goals,
    search_inputs,
    search_register,
    search_scores,
)
from .streams import phased_resets, rough_traffic

_CYCLES = 100_000  # that the default budget may take, within these limits on its samples:
_LEAST_SAMPLES, _MOST_SAMPLES = 100, 300
_SHARES = {"inputs": 0.2, "memories": 0.15, "scores": 0.35, "traffic": 0.1, "resets": 0.2}
_REGISTER_SHARE = 0.04  # more, for each register
_TURNS = 6  # that are searched for, for each register
_PROBED_TRANSFERS = 5000  # a probe that would carry more in a case is left unwatched
_DEPTH = 3  # how often each goal is met, if the budget allows


def usual_budget(core: Core) -> int:
    return int(np.clip(_CYCLES // core.cycles_per_sample, _LEAST_SAMPLES, _MOST_SAMPLES))


def aimed_cases(core: Core, codes: Ints, *, samples: int, seed: int) -> list[Case]:
    """About `samples` in all. `codes` are the words of the user's rows."""
    aim = _Aim(core, codes, samples, seed)
    cases = [aim.inputs(), aim.memories(), aim.scores()]
    cases += [aim.registers()] if core.fixed.registers else []
    return [*cases, aim.traffic(), aim.resets()]


class _Aim:
    """Its cases are made in order: each aims first at what those before it have not met."""

    def __init__(self, core: Core, codes: Ints, samples: int, seed: int) -> None:
        self.core, self.fixed, self.seed = core, core.fixed, seed
        self.slots = core.schedule.vectors
        self.counts = {name: max(round(share * samples), 2) for name, share in _SHARES.items()}
        each = max(round(_REGISTER_SHARE * samples), 2)
        self.counts["registers"] = each * len(self.fixed.registers)
        self.scenes: list[Scene] = []  # all that have been chosen
        self.sent: list[Goals] = []  # and what they meet
        self.rng = np.random.default_rng([seed, 1])
        self.arguments = any_arguments(self.fixed, self.rng)
        found, goals = search_inputs(self.fixed, codes, self.slots, self.rng)
        self.codes = found[self._choose(goals, self.counts["inputs"])]

    def inputs(self) -> Case:
        """The model as it was built, on inputs that were searched for, back to back."""
        return self._case("inputs", self.codes)

    def memories(self) -> Case:
        """Other words in the memories: the ends of every sum, and the corners of the kernel."""
        count, goals_of = (
            self.counts["memories"],
            partial(scene_goals, self.fixed, slots=self.slots),
        )
        # With no input at zero, a wrong word in any vector or norm shows on a probe.
        built = Scene(self.fixed, self.codes[0] | 1)
        basic = basic_scenes(built, self.rng)
        room = count - len(basic)
        # These come on top, or several input stages would leave no room for the kernel's corners.
        basic += input_stage_scenes(built, self.rng)
        self.sent += map(goals_of, basic)
        others = [
            *candidate_scenes(built, self.arguments, slots=self.slots, count=count, rng=self.rng)
        ]
        chosen = self._choose(stacked([*map(goals_of, others)]), room)
        self.scenes = basic + [others[number] for number in chosen]
        self.scenes.sort(key=partial(changes, self.fixed))
        return replace(self._case_of_scenes("memories", self.scenes), every_probe=True)

    def scores(self) -> Case:
        """The decoder's corners, with other weights, and other words in the registers."""
        steering = Steering(self.fixed, self.arguments, self.rng)
        found = search_scores(self.fixed, steering.reach, self.rng)
        reached = steering.scores(np.vstack([scores for _, scores in found]))
        batches = np.split(reached, np.cumsum([len(scores) for _, scores in found[:-1]]))
        goals = stacked([score_goals(m, each) for (m, _), each in zip(found, batches, strict=True)])
        wanted = [(machine, row) for machine, scores in found for row in scores]
        chosen = self._choose(goals, self.counts["scores"])
        scenes = [steering.scene(wanted[n][1], _words(wanted[n][0])) for n in chosen]
        self.scenes += scenes
        return self._with_long_sequences(self._case_of_scenes("scores", scenes), scenes)

    def registers(self) -> Case:
        """Each register on both sides of a turn in the answer, then written in every cycle."""
        fixed, count, rng = self.fixed, self.counts["registers"], self.rng
        pool = [Scene(fixed, codes) for codes in self.codes[:8]] + self.scenes
        scenes, batches = [], []
        for name in fixed.registers:
            tried = (pool[number] for number in rng.permutation(len(pool))[:30])
            turns = ((s.codes, search_register(s.machine, name, s.codes)) for s in tried)
            for codes, machines in islice(filter(itemgetter(1), turns), _TURNS):
                respond = methodcaller("respond", codes[None])
                scenes += [Scene(machine, codes) for machine in machines]
                batches += [register_goals(machine, respond, [name]) for machine in machines]
        chosen = self._choose(stacked(batches), count) if scenes else []
        case = self._case_of_scenes("registers", [scenes[number] for number in chosen])
        # A word that is taken in mid-sample shows only where it changes several of its values.
        rivals = self._rivals(fixed, self.codes)
        changed = [_changed(fixed, self.codes, name, word) for name, word in rivals.items()]
        best = np.argsort(np.negative(changed), kind="stable").T.ravel()
        codes = self.codes[np.resize(best, max(count // 2, 3))]
        return _followed(case, Rewrite(0, fixed, rivals), codes, ends=True)

    def traffic(self) -> Case:
        lengths, traffic = rough_traffic(self.core, self.counts["traffic"], self.rng)
        ends = _ends(len(lengths), self.rng)
        ends[:5] = False, False, False, True, True  # bad frames inside a sequence and at its end
        case = self._case("traffic", self._telling(len(lengths)), ends)
        return replace(case, lengths=lengths, traffic=traffic)

    def resets(self) -> Case:
        """With other words in the registers, which must outlast them."""
        count, machine = self.counts["resets"], self.fixed
        frames = machine.integration.max_frames + 1 if machine.integration else 0
        frames = frames if frames <= count else 0
        lengths, traffic = phased_resets(self.core, count, self.rng, last_after=frames)
        for name in self.fixed.registers:
            machine = _with_milder_rival(machine, name, self.codes)
        codes = _around_resets(machine, self.codes, traffic, len(lengths), self.rng)
        ends, last = _ends(len(codes), self.rng), traffic.resets[-1][0]
        if frames:  # the last reset finds a sequence at its limit
            ends[last - frames : last + self.core.samples_in_flight] = False
        return replace(self._case("resets", codes, ends, machine), lengths=lengths, traffic=traffic)

    def _choose(self, goals: Goals, count: int) -> list[int]:
        chosen = cover(goals, count, depth=_DEPTH, sent=self.sent)
        self.sent.append(taken(goals, chosen))
        return chosen.tolist()

    def _with_long_sequences(self, case: Case, scenes: list[Scene]) -> Case:
        """The greatest and the least values, again and again: beyond the limit, if it is near."""
        if self.fixed.integration is None:
            return case
        frames, allowed = self.fixed.integration.max_frames + 2, self.counts["scores"]
        frames = frames if frames <= allowed else allowed // 4 + 1
        values = np.array([s.machine.respond(s.codes[None])["values"][0] for s in scenes])
        for number in sorted({values.max(axis=1).argmax(), values.min(axis=1).argmin()}):
            machine, codes = scenes[number].machine, np.tile(scenes[number].codes, (frames, 1))
            case = _followed(case, Rewrite(0, machine), codes, ends=np.arange(frames) == frames - 1)
        return case

    def _rivals(self, fixed: FixedMachine, codes: Ints) -> dict[str, int]:
        """For each register, another word that changes the most of these samples' answers."""
        built, rivals = fixed.respond(codes), {}
        for name, register in fixed.registers.items():
            word, words = register.word, _other_words(register)
            others = [fixed.with_words(**{name: int(other)}).respond(codes) for other in words]
            changes = [differ(built, other).sum() for other in others] + 0.5 * (words != word)
            rivals[name] = int(words[changes.argmax()])
        return rivals

    def _telling(self, count: int) -> Ints:
        """The aimed inputs, the most useful first, and round again if they are too few."""
        return np.resize(self.codes, (count, self.fixed.n_inputs))

    def _case_of_scenes(self, name: str, scenes: list[Scene]) -> Case:
        codes = np.array([s.codes for s in scenes], np.int64).reshape(-1, self.fixed.n_inputs)
        case = self._case(name, codes, np.ones(len(scenes), dtype=bool))
        return replace(case, rewrites=tuple(Rewrite(n, s.machine) for n, s in enumerate(scenes)))

    def _case(
        self, name: str, codes: Ints, ends: Marks | None = None, machine: FixedMachine | None = None
    ) -> Case:
        return Case(
            kind=f"aimed-{name}",
            level=0,
            core=self.core,
            damaged=Damaged(machine or self.fixed, codes),
            rows=np.full(len(codes), NO_ROW),
            ends=_ends(len(codes), self.rng) if ends is None else ends,
            seed=self.seed,
            every_probe=len(codes) * self.core.schedule.groups <= _PROBED_TRANSFERS,
        )


def _followed(case: Case, rewrite: Rewrite, codes: Ints, *, ends: Marks | bool) -> Case:
    """`case`, and then more samples after `rewrite`."""
    return replace(
        case,
        damaged=replace(case.damaged, codes=np.vstack([case.damaged.codes, codes])),
        rows=np.full(len(case.rows) + len(codes), NO_ROW),
        ends=np.append(case.ends, np.broadcast_to(ends, len(codes))),
        rewrites=(*case.rewrites, replace(rewrite, sample=len(case.rows))),
    )


def _other_words(register: Register) -> Ints:
    word, least, most = register.word, register.least, register.most
    return np.clip([word // 2, 2 * word, (least + most) // 2, least, most], least, most)


def _changed(fixed: FixedMachine, codes: Ints, name: str, word: int) -> Ints:
    """How many of each sample's traced values that word in that register changes."""
    built, other = fixed.respond(codes), fixed.with_words(**{name: word}).respond(codes)
    return np.column_stack([built[stage] != other[stage] for stage in built]).sum(axis=1)


def _with_milder_rival(fixed: FixedMachine, name: str, codes: Ints) -> FixedMachine:
    """Another word in that register changes some answer, but leaves as many kinds as it can."""
    built, register = fixed.respond(codes), fixed.registers[name]

    def merit(word: int) -> tuple[int, int, bool]:
        rival = fixed.with_words(**{name: word})
        changed = differ(built, rival.respond(codes)).sum()
        return _kinds(rival, codes).max(), changed, word != register.word

    return fixed.with_registers(**{name: max(_other_words(register).tolist(), key=merit)})


def _around_resets(
    fixed: FixedMachine, codes: Ints, traffic: Traffic, count: int, rng: Rng
) -> Ints:
    """`count` of `codes`, such that what a reset leaves of one sample shows in another's answer.

    For each cycle in which resets come, the kinds of sample take turns at being answered next.
    Every other sample has a new label.
    """
    kinds, labels = _kinds(fixed, codes), fixed.respond(codes)["labels"]
    phases, turns, chosen = dict(traffic.resets), Counter[int](), [0]
    for sample in range(count):
        if phase := phases.get(sample):
            suitable = kinds == (phase + turns[phase]) % (kinds.max() + 1)
            turns[phase] += 1
        else:
            suitable = (labels != labels[chosen[-1]]) | (labels == labels[0]).all()
        kind = rng.choice(np.unique(kinds[suitable]))
        chosen.append(rng.choice(np.flatnonzero(kinds == kind)))
    return codes[chosen[1:]]


def _kinds(fixed: FixedMachine, codes: Ints) -> Ints:
    """Samples are of one kind if they have the same label, and owe it to the same registers."""
    others = (fixed.with_words(**{name: r.most}) for name, r in fixed.registers.items())
    labels = [each.respond(codes)["labels"] for each in (fixed, *others)]
    return np.unique(labels, axis=1, return_inverse=True)[1]


def _ends(count: int, rng: Rng) -> Marks:
    return rng.random(count) < 0.35


def _words(machine: FixedMachine) -> dict[str, int]:
    return {name: register.word for name, register in machine.registers.items()}
