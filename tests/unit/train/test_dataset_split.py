from bdi_core.schemas import Post
from bdi_train.dataset import LabeledDataset
from support.samples import TEXTS, build_uniform_answers


def test_duplicate_histories_share_split():
    dataset = LabeledDataset()
    for index in range(40):
        posts = [Post(text=text) for text in TEXTS[index % 20 :: 900]]
        dataset.add_subject(str(index), posts, build_uniform_answers(0))
    training, validation = dataset.split(seed=3)
    assert len(validation.subjects) == 8
    assert {int(subject) % 20 for subject in training.subjects}.isdisjoint(
        int(subject) % 20 for subject in validation.subjects
    )
