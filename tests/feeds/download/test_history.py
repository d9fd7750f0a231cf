import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from clusterpick.feeds.download.history import COLUMNS, extended, total_return_factor
from tests.kit.vendors import invented_bars, with_event

PLAIN = invented_bars(["A"], "other", "2024-01-01", "2024-02-23")
EVENTS = st.dictionaries(
    st.integers(1, 39), st.tuples(st.sampled_from([1, 1, 2, 0.5]), st.sampled_from([0, 0.05])), max_size=4
)


def history(bars):
    bars = bars.set_index("date")
    return bars.assign(factor=total_return_factor(bars))[list(COLUMNS)]


@settings(max_examples=15)
@given(EVENTS, st.integers(1, 40), st.integers(1, 10))
def test_any_overlapping_update_gives_the_history_of_one_download(events, stored, overlap):
    bars = PLAIN
    for day, (split, dividend) in sorted(events.items()):
        bars = with_event(bars, "A", bars["date"][day], split=split, dividend=dividend)
    joined = extended(history(bars[:stored]), history(bars[max(stored - overlap, 0) :]))
    np.testing.assert_allclose(joined, history(bars), rtol=1e-12)


def test_a_dividend_posted_late_and_a_day_filled_in_late_are_taken():
    later = with_event(PLAIN, "A", "2024-02-07", dividend=1.0)
    stored = later[:30].assign(dividend=0.0).drop(index=24)
    np.testing.assert_allclose(extended(history(stored), history(later[20:])), history(later), rtol=1e-12)


def test_a_shorter_reply_that_agrees_loses_nothing():
    pd.testing.assert_frame_equal(
        extended(history(PLAIN), history(PLAIN[10:20].drop(index=15))), history(PLAIN), check_freq=False
    )


def test_a_stored_day_that_the_reply_skips_is_kept_unless_its_dividend_would_count_twice():
    np.testing.assert_array_equal(extended(history(PLAIN[:30]), history(PLAIN[20:].drop(index=29))), history(PLAIN))
    paid, moved = (PLAIN.assign(dividend=(PLAIN.index == day) * 0.5) for day in (29, 30))
    assert extended(history(paid[:30]), history(moved[20:].drop(index=29))) is None


def test_a_reply_on_another_scale_or_without_overlap_is_not_spliced():
    assert extended(history(PLAIN[:30]), history(PLAIN[20:].assign(close=PLAIN["close"] / 4))) is None
    assert extended(history(PLAIN[:30]), history(PLAIN[30:])) is None


def test_a_reply_that_lost_a_split_is_refused():
    bars = with_event(PLAIN, "A", "2024-02-07", split=2)
    assert extended(history(bars), history(bars.assign(split=1.0))) is None
