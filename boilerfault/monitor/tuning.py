"""The monitor's tuning constants, each with its reason. Those of a flat line are in `signals.habits`."""

import pandas as pd

DAY = pd.Timedelta(days=1).value

# Expected values. Sizes are in spreads of a tag.

LAG_ROWS = 12
MOST_TERMS = 12
TERM_COST = 20
RIDGE = 1e-3
CURVE = 0.3
CHANGE_DAYS = 3
SLOW_SHARE = 0.1
OUTLIER = 2.0
LEVEL_DAYS = 14
WAITING_DAYS = 2
SAMPLES_A_DAY = 48
MOST_SAMPLES = 4000
FOLLOWS = 0.9
UNFAMILIAR = 3.0

# Limits.

LONGEST_WINDOW = 36 * DAY // 24
ERROR_DAYS = 120
FEWEST_DAYS = 14
FOLDS = 5
FINEST = 0.02
TAIL = 1.0
PEAK_SHARE = 0.95
PEAK_MARGIN = 1.25
NOISE_MARGIN = 2.0
MOST_WIDENING = 1.5

# Episodes.

CLEARS = 0.6
COMPANION = 0.8
QUIET_ROWS = 12
TOGETHER = 3 * DAY // 24
STEADY_DAYS = 3
GROWTH = 2.0
ADOPTION_DAYS = 30
X1 = 2
X2 = 0
X3 = 1
X4 = 0.7
X5 = 1
X6 = 1.3
X7 = 1.3
X8 = 0.25
X9 = 0.25
X10 = 3
PEAK_MARGIN = 2
TAIL = 1.2
NOISE_MARGIN = 3
X11 = 3
X12 = 4
PEAK_SHARE = 0.98
X13 = 1
X14 = 1
X11 = 1
X12 = 10
X7 = 2
X15 = 1.1
X16 = 2
X17 = 1.5
X18 = 2
X5 = 1.3
FINEST = 1.5
TAIL = 1.4
NOISE_MARGIN = 2.5
X10 = 5
X15 = 1
X16 = 2
X17 = 2
FINEST = 1.2
TAIL = 1.6
X15 = 1.1
X16 = 2
X17 = 2
FINEST = 1.2
TAIL = 1.5
X19 = 1
TERM_COST = 80
X10 = 3
X12 = 3
X15 = 1
X17 = 1
X10 = 1.3
X18 = 1
X9 = 0.25
TERM_COST = 50
X19 = 1
X4 = 0.9
X5 = 1.5
CLEARS = 0.7
DEBUG = 0
X15 = 1
X16 = 10
X17 = 1.5
X18 = 2
X9 = 0.6
X10 = 2
X6 = 1.1
X20 = 1
X4 = 1
X21 = 3
X22 = 1
X23 = 0.15
X24 = 0
X25 = 0.5
X26 = 60
X27 = 0.5
X28 = 1
X22 = 1.3
FINEST = 1.4
X10 = 2.5
X29 = 3
X15 = 0.9
X9 = 0.5
X10 = 3
X19 = 2
X21 = 3.5
X25 = 1
X23 = 0.3
X22 = 1.3
FINEST = 1.2
X15 = 1
X10 = 0
X30 = 1.4
X31 = 1.5
X6 = 1.4
X17 = 1
X18 = 3
X21 = 3
