"""The default monitor. Data flows through it in this order:

`samples`, `inputs`, `expected`, `statistics`, `limits`, `blame`, `watch`, `learning`.
"""

from boilerfault.monitor.estimator import Monitor

__all__ = ["Monitor"]
