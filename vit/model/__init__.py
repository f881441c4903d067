"""What a model is, apart from its weights: settings, task types, metrics and decision rules. No torch."""
