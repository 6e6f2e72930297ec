"""Whether a new version replaces the live one."""

from service.records import Candidate, Promotion, Summary


def decide(candidate: Candidate, live: int | None, summary: Summary | None) -> Promotion:
    """`live` and its `summary` are read in the write that stores the candidate."""
    if candidate.promote is True:
        return Promotion(reason="forced", message="`promote=true` was given.")
    if candidate.promote is False:
        return Promotion(reason="not_asked", message="`promote=false` was given.")
    if summary and _is_useless_beside(candidate.file.summary, summary):
        message = (
            f"Unlike version {live}, which stays live, it is no better than always answering the "
            "commonest class. Check the rows and their labels, or promote it by hand."
        )
        return Promotion(reason="no_better_than_baseline", message=message)
    if candidate.promote == "if_better" and live is not None:
        if candidate.verdict and candidate.verdict.baseline == live:
            return candidate.verdict
        message = (
            f"It was not compared with version {live}, which went live during the training or "
            "cannot be opened. Send the rows again, or promote it by hand."
        )
        return Promotion(reason="not_compared", message=message, baseline=live)
    return Promotion(reason="newest", message="It is the newest, and nothing held it back.")


def _is_useless_beside(new: Summary, live: Summary) -> bool:
    return new.beats_baseline is False and live.beats_baseline is True and _same_task(new, live)


def _same_task(first: Summary, second: Summary) -> bool:
    """Labels that were sent as a list have no name, and may be those of any target."""
    targets = {first.target, second.target} - {None}
    return len(targets) <= 1 and {*map(str, first.classes)} == {*map(str, second.classes)}
