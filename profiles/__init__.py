"""Predicting: hardware targets, regression models and the planner."""
