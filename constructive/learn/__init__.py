"""Gaussian networks from data: estimators, cross-validation, invariant features, and a proof of the fit."""

# ruff: noqa: E402

from constructive.runtime.extras import require

require("sklearn", "learn")

from constructive.learn.bridge import Study, study
from constructive.learn.estimators import RBFClassifier, RBFRegressor
from constructive.learn.features import FourierMagnitudes, Moments, augment, information_kept, invariance_error, nudges
from constructive.learn.groups import Group, symmetrise
from constructive.learn.kmeans import KMeansStep, kmeans_steps
from constructive.learn.selection import Selection, select

__all__ = [
    "FourierMagnitudes",
    "Group",
    "KMeansStep",
    "Moments",
    "RBFClassifier",
    "RBFRegressor",
    "Selection",
    "Study",
    "augment",
    "information_kept",
    "invariance_error",
    "kmeans_steps",
    "nudges",
    "select",
    "study",
    "symmetrise",
]
