"""Verdicts in words. The report, the landing page and the README all take theirs from here."""

from collections.abc import Callable, Iterable

import numpy as np

from lipbook.experiments.statistics import Estimate, points
from lipbook.papers import rule
from lipbook.papers.corpora import describe
from lipbook.papers.evidence import Evidence, pooled_corpora
from lipbook.papers.pooling import p_same_effect
from lipbook.papers.readings import SEARCH
from lipbook.papers.verdicts import POWER, Verdict

CLOSE_SECOND = 2 / 3  # a choice with this share of the deciding one's weight is named too
# What one reading does to a claim, and what several do
ONE_READING = {
    rule.SUPPORTS: "supports it",
    rule.RULES_OUT: "rules it out",
    rule.SPLIT: "splits the corpora",
    rule.OPEN: "leaves it open",
}
_SEVERAL_READINGS = {
    rule.SUPPORTS: "support it",
    rule.RULES_OUT: "rule it out",
    rule.SPLIT: "split the corpora",
    rule.OPEN: "leave it open",
}


def with_interval(estimate: Estimate) -> str:
    """Such as "+4.0 (+1.2 to +6.8)"."""
    mean, low, high = rule.interval(estimate)
    interval = f"{points(low)} to {points(high)}".replace(" ", "\N{NO-BREAK SPACE}")
    return f"{points(mean)} ({interval})"


def listed(items: Iterable[str]) -> str:
    """Such as "A, B and C"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def published(verdict: Verdict) -> str:
    """The paper's own figure, or a dash where its text gives none."""
    if verdict.claim.published is None:
        return "–"
    return _unsigned_if_share(verdict, points(verdict.claim.published))


def effect(verdict: Verdict, evidence: Evidence) -> str:
    """The pooled effect under one reading, with its interval."""
    return _unsigned_if_share(verdict, with_interval(evidence.pooled))


def label(verdict: Verdict) -> str:
    """The verdict in a few words."""
    if turns_on_the_margin(verdict):
        return "depends on the corpus, but only because the effect is close to our margin"
    if not _hangs_on_a_choice(verdict):
        return verdict.outcome
    question = verdict.deciding_choice().question
    dependence = f"depends on {question}"
    if verdict.outcome == rule.HOLDS:
        return f"holds, but can all but vanish, depending on {question}"
    if verdict.primary.answer == rule.SUPPORTS:
        return f"holds as we read it, but {dependence}"
    if verdict.primary.answer == rule.RULES_OUT:
        return f"fails as we read it, but {dependence}"
    return dependence


def turns_on_the_margin(verdict: Verdict) -> bool:
    """Whether the confirming corpus gives the opposite answer from an effect of the same size."""
    if verdict.confirming_corpus is None:
        return False
    answers = {verdict.confirmation, verdict.primary.answer}
    opposite = rule.SUPPORTS in answers and rule.RULES_OUT in answers
    confirming = verdict.primary.by_corpus[verdict.confirming_corpus]
    return opposite and _are_alike([confirming, verdict.primary.pooled])


def explanation(verdict: Verdict, safe: Callable[[str], str] = str) -> str:
    """The verdict and its grounds, as Markdown. `safe` escapes corpus names."""
    opening = f"It {label(verdict)}."
    if verdict.outcome == rule.UNDECIDED:
        opening = "These corpora cannot decide."
    sentences = [f"**{opening}**", _primary(verdict), _corpora(verdict, safe), _tally(verdict)]
    if _hangs_on_a_choice(verdict):
        sentences += [_options(verdict), _single_changes(verdict)]
    if verdict.primary.answer == rule.OPEN:
        sentences.append(_speakers_needed(verdict))
    checks = [_confirmation(verdict, safe)]
    checks.extend(_repair(verdict, evidence) for evidence in verdict.repairs)
    paragraphs = []
    for group in (sentences, checks):
        paragraphs.append(" ".join(sentence for sentence in group if sentence))
    return _unsigned_if_share(verdict, "\n\n".join(paragraphs).strip())


def _hangs_on_a_choice(verdict: Verdict) -> bool:
    """Whether a reader must be told of a choice: it turns the verdict, or erases the effect."""
    if verdict.outcome == rule.HOLDS:
        smallest = min(evidence.pooled.mean for evidence in verdict.readings)
        return smallest < verdict.claim.region.margin
    return verdict.outcome == rule.DEPENDS_ON_READING


def _unsigned_if_share(verdict: Verdict, text: str) -> str:
    """A claim with an upper limit is about a share, which takes no plus sign."""
    is_share = np.isfinite(verdict.claim.region.most)
    return text.replace("+", "") if is_share else text


def _primary(verdict: Verdict) -> str:
    sentence = f"The primary reading {_answer(verdict, verdict.primary)}."
    if verdict.claim.published is None:
        return sentence
    return f"{sentence} The paper has {published(verdict)}."


def _answer(verdict: Verdict, evidence: Evidence) -> str:
    """What one reading does to the claim, with the reason where its interval does not show it."""
    phrase = ONE_READING[evidence.answer]
    size = f"{with_interval(evidence.pooled)} points"
    _, low, _ = rule.interval(evidence.pooled)
    pooled_answer = rule.judge_estimate(evidence.pooled, verdict.claim.region)
    if evidence.answer in (rule.SUPPORTS, rule.RULES_OUT) and pooled_answer == rule.OPEN:
        return f"{phrase} on most corpora, though pooling them gives a wide {size}"
    if evidence.answer == rule.RULES_OUT and 0 < low < verdict.claim.region.margin:
        return f"{phrase}: the pooled effect of {size} is real, but below our margin"
    return f"{phrase}, with a pooled effect of {size}"


def _confirmation(verdict: Verdict, safe: Callable[[str], str]) -> str:
    name = verdict.confirming_corpus
    if name is None or verdict.confirmation is None:
        return ""
    estimate = verdict.primary.by_corpus[name]
    sentence = (
        f"The confirming corpus ({safe(describe(name).title)}) "
        f"{ONE_READING[verdict.confirmation]}, with {with_interval(estimate)}."
    )
    if turns_on_the_margin(verdict):
        sentence += " The two effects are alike, so this verdict turns on where the margin falls."
    return sentence


def _corpora(verdict: Verdict, safe: Callable[[str], str]) -> str:
    """Where each corpus stands, if they differ by more than chance."""
    names = pooled_corpora(verdict.primary.by_corpus)
    estimates = [verdict.primary.by_corpus[name] for name in names]
    if _are_alike(estimates):
        return ""
    effects = [
        f"{points(estimate.mean)} on {safe(describe(name).title)}"
        for name, estimate in zip(names, estimates, strict=True)
    ]
    return f"The corpora differ by more than chance: {listed(effects)}."


def _are_alike(estimates: list[Estimate]) -> bool:
    """Whether chance alone could explain their differences, at the 5% level."""
    return p_same_effect(estimates) >= 0.05


def _tally(verdict: Verdict) -> str:
    total = len(verdict.readings)
    parts = []
    for answer, phrase in _SEVERAL_READINGS.items():
        count = verdict.count(answer)
        if count == total:
            return f"All {total} readings {phrase}."
        if count:
            parts.append(f"one {ONE_READING[answer]}" if count == 1 else f"{count} {phrase}")
    return f"Of the {total} readings, {listed(parts)}."


def _options(verdict: Verdict) -> str:
    choice = verdict.deciding_choice()
    parts = []
    for option in choice.options:
        effects = [
            evidence.pooled.mean
            for evidence in verdict.readings
            if evidence.reading.options[choice.parameter] == option
        ]
        if effects:
            mean = float(np.mean(effects))
            parts.append(f"{points(mean)} for “{option}”")
    sentence = (
        f"Averaged over the readings, whatever else they change, the effect is {listed(parts)}."
    )

    weights = verdict.weights_of_choices().sort_values(ascending=False)
    if len(weights) > 1 and weights.iloc[1] > CLOSE_SECOND * weights.iloc[0]:
        by_parameter = {each.parameter: each for each in verdict.choices}
        runner_up = by_parameter[weights.index[1]]
        sentence += f" It depends almost as much on {runner_up.question}."
    return sentence


def _single_changes(verdict: Verdict) -> str:
    """Which changes, each on its own, give the opposite answer from the primary reading."""
    opposites = {rule.SUPPORTS: rule.RULES_OUT, rule.RULES_OUT: rule.SUPPORTS}
    opposite = opposites.get(verdict.primary.answer)
    if opposite is None or verdict.count(opposite) == 0:
        return ""
    # Every other reading of the first paper drops its search, so that is not counted as a change.
    usual = {*verdict.primary.reading.options.values(), *SEARCH.options}
    reversing = []
    for evidence in verdict.readings:
        changes = set(evidence.reading.options.values()) - usual
        if len(changes) == 1 and evidence.answer == opposite:
            reversing.append(f"“{changes.pop()}” ({points(evidence.pooled.mean)})")
    if not reversing:
        return "No single change reverses the answer: that takes several together."
    return f"One change is enough to reverse the answer: {' or '.join(reversing)}."


def _speakers_needed(verdict: Verdict) -> str:
    size = f"{100 * verdict.effect_to_detect():.1f} points"
    sentence = (
        f"A corpus like ours would need about {verdict.speakers_needed()} speakers for an "
        f"{POWER:.0%} chance of detecting {size}."
    )
    names = pooled_corpora(verdict.primary.by_corpus)
    if not _are_alike([verdict.primary.by_corpus[name] for name in names]):
        sentence += " That would settle it for one corpus; in general, only more corpora can."
    return sentence


def _repair(verdict: Verdict, evidence: Evidence) -> str:
    name = "The clean protocol" if evidence.reading.name == "clean" else "Our repair"
    return f"{name} {_answer(verdict, evidence)}."
