"""From a scene to the probability of each action."""
