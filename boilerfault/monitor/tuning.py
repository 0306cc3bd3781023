"""The monitor's tuning constants, each with its reason. Those of a flat line are in `signals.habits`.

A tag's spread is its standard deviation in normal running. Durations are in nanoseconds.
"""

DAY = 86_400 * 10**9
_HOUR = DAY // 24

# Expected values

RECENT_ROWS = 12
"""A tag's recent past: what its lags cover, the least that shows its noise, and how long it must be quiet."""
MOST_TERMS = 12
"""More terms in a regression gain nothing, and each is one more tag whose failure would mislead it."""
TERM_COST = 50
"""A term must cut the variance by this many parts in the number of rows, as neighbouring rows are alike."""
RIDGE = 1e-3
"""Every tag is given at least this much noise (a variance, in spreads), so none is trusted blindly."""
SLOW_SHARE = 0.1
"""Slopes come from changes within days, and by this share from slower ones, which match by chance."""
OUTLIER = 3
"""What is this many times the ordinary is an upset, and counts for no more than that."""
FOLLOWS = 0.9
"""The correlation from which a tag follows load, and the share of whole numbers that makes it a mode."""

# What a refit learns

FORTNIGHT = 14
"""The running days that set a tag's level, and the fewest whose limits are not provisional."""
WAITING_DAYS = 2
"""The newest running days are not yet learnt, so that a fault has time to show, or to return."""
ERROR_DAYS = 120
"""Limits follow the errors of a season. Half of that gives the older level, against which drift shows."""
SAMPLES_A_DAY = 48
"""Rows that are kept of each day. Closer ones say much the same."""
MOST_SAMPLES = SAMPLES_A_DAY * ERROR_DAYS // 2
"""Rows that a fit takes, beside those of the last fortnight. More do not change its regressions."""

# Limits

LONGEST_WINDOW = 36 * _HOUR
"""Most of it must be off, so nothing that comes and goes with the time of day can fill it."""
SHORTEST_WINDOW = 5
"""In rows. Three must be off, so two wild samples raise nothing."""
MARGIN = 1.4
"""The allowance for what is less Gaussian than an offset: a step, and the upsets that a plant has had."""
SLOW_MARGIN = 1.6
"""That of the longest window. Over days, real errors have heavy tails that few samples cannot show."""
CAUTION = 5
"""A limit that rests on only this many windows is doubled, since their scatter may be low by luck."""
RECURS = 3
"""What has happened on so many days is routine."""
LEAST_LIMIT = 1.1
"""An offset that is hardly over one reading's usual error matters to nobody, however sure it is."""
NOISE_MARGIN = 3
"""Noise varies with how a unit is run, so it must be this many times its routine peak."""
MOST_WIDENING = 3
"""No allowance, for a new load, an old model or a restless plant, goes further: a large fault must alarm."""
NOTABLE = 0.5
"""In spreads. When asked about one period, a smaller deviation needs the evidence that an alarm would."""

# Episodes

CLEARS = 0.7
"""The score under which an alarm clears. A lower one would hold on to a recovered tag that wanders."""
TOGETHER = 6 * _HOUR
"""Tags that begin to move this close in time fail together."""
STEADY_DAYS = 3
"""A few days: after them a steady episode stands, and a fault's lead-up is taken to be no longer."""
GROWTH = 2
"""A deviation that has grown so many times is another matter than the one that people know of."""
ADOPTION_DAYS = 30
"""A month leaves time to answer an episode, before its change becomes normal."""
