"""A prediction with one stated and one denied answer, and the posts that it refers to."""

from bdi_core.schemas import ItemEvidence, ModelInfo, Post, PostCounts, Prediction

STATED_SENTENCE = '<script>alert("😭")</script> & {{ 7*7 }} I am <b>sad</b>.'
DENIED_SENTENCE = "I sleep well"
EVIDENCE_POSTS = [
    Post(title=f"Update. {DENIED_SENTENCE}", text="About football.", date="2021-03-04"),
    Post(text=f"😭 Hello. {STATED_SENTENCE} About bread."),
]
TRAINED_ON = "simulated people; not validated"


def build_prediction(has_item_evidence=True):
    evidence = [ItemEvidence(source="inferred")] * 21
    evidence[0] = ItemEvidence(
        source="stated", position=1, field="text", start=9, end=9 + len(STATED_SENTENCE), score=0.9
    )
    evidence[15] = ItemEvidence(
        source="denied", position=0, field="title", start=8, end=20, score=0.8
    )
    answers = ["3", "1", *"0" * 19]
    return Prediction(
        status="scored",
        answers=answers,
        probabilities=[{answer: 1} for answer in answers],
        total=4,
        band="minimal",
        item_evidence=evidence if has_item_evidence else None,
        posts=PostCounts(received=2, used=2, tokens=2, dropped={}),
        model=ModelInfo(
            system="default",
            fingerprint="0",
            precision="int8",
            device="cpu",
            trained_on=TRAINED_ON,
            calibrated_on=None,
            has_item_evidence=has_item_evidence,
        ),
    )
