import pytest

from bdi_core.waves import group_ids


@pytest.mark.parametrize(
    "templates",
    [
        "P{}_w1 P{}_w2",
        "P{}-T1 P{}-T2 P{}-T3",
        "P{}_pre P{}_post P{}_followup",
        "P{:02}_1 P{:02}_2",
        "P{}w1 P{}w2",
        "P{}a P{}b",
        "P{}_V1 P{}_V2",
        "P{}_D0 P{}_D28",
        "P{} P{}_w2",
        "P{} P{}_2",
        "P{}_W1 p{}_wave2",
        "P{}_baseline P{}_3m P{}_12months",
        "P{}_2020 P{}_2021",
        "P{}_2021-03-04 P{}_2021-09-04",
        "sub-{:02}_ses-1 sub-{:02}_ses-2",
        "user_{}_1 user_{}_2",
        "{}_baseline_arm_1 {}_week_4_arm_1",
        "{}.1 {}.2",
    ],
)
def test_waves_share_one_key(templates):
    waves = [[template.format(number) for number in range(60)] for template in templates.split()]
    keys = group_ids([subject for wave in waves for subject in wave])
    assert len(set(keys)) == 60
    assert keys == keys[:60] * len(waves)


@pytest.mark.parametrize(
    "templates",
    [
        "user_{}",
        "erisk2021-T3_Subject{}",
        "subject{}",
        "{}",
        "P-{:03}",
        "T{}",
        "2021-{:04}",
        "user_{}_w1",
        "control_{} patient_{}",
        "a_{} b_{} c_{} d_{} e_{}",
        "1{:03}M 2{:03}F",
    ],
)
def test_distinct_subjects_stay_apart(templates):
    ids = [template.format(number) for template in templates.split() for number in range(1, 301)]
    assert len(set(group_ids(ids))) == len(ids)


@pytest.mark.parametrize("template", ["{}_R{}", "{}-M{:02}", "{}_D{}"])
def test_site_prefix_is_not_subject(template):
    sites = "london", "leeds", "york", "bath"
    ids = [template.format(site, number) for site in sites for number in range(1, 51)]
    assert len(set(group_ids(ids))) == len(ids)
