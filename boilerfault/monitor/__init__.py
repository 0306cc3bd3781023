"""The default monitor. Data flows through it in this order:

`samples`, `inputs`, `expected`, `statistics`, `limits`, `blame`, `watch`, `learning`.
`day` and `replay` run it for the jobs, and `estimator` for frames.
"""

from boilerfault.monitor.estimator import Monitor

__all__ = ["Monitor"]
