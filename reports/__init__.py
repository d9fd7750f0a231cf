"""Studies that work out tables, and pages that draw them."""

lazy from .description import Description
lazy from .folder import compare_runs, load_run, redraw_run, write_run
lazy from .run import Run
lazy from .statistics.bootstrap import Luck, joint_bootstrap
lazy from .statistics.coherence import coherence, variance_explained
lazy from .studies.backtest import study_run
lazy from .studies.compare import compare_models
lazy from .studies.comparison import Comparison
lazy from .studies.peers import Peers
lazy from .studies.reproduce import Reproduction, reproduce_paper
lazy from .studies.score import ScoreStudy, study_score
lazy from .studies.sweep import Sweep
lazy from .study_folder import read_study, redraw_study, write_study
lazy from .tables import SideBySide

__all__ = [
    "Comparison",
    "Description",
    "Luck",
    "Peers",
    "Reproduction",
    "Run",
    "ScoreStudy",
    "SideBySide",
    "Sweep",
    "coherence",
    "compare_models",
    "compare_runs",
    "joint_bootstrap",
    "load_run",
    "read_study",
    "redraw_run",
    "redraw_study",
    "reproduce_paper",
    "study_run",
    "study_score",
    "variance_explained",
    "write_run",
    "write_study",
]
