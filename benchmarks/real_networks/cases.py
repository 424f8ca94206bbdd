"""The networks and batch sizes that are timed."""

PREDICTIONS = [
    ("ResNet-50", 1),
    ("ResNet-50", 8),
    ("MobileNet", 1),
    ("VGG-16", 32),
    ("Inception", 1),
    ("LSTM", 1),
]
STEPS = [("ResNet-20", 64), ("VGG-16", 32), ("ResNet-50", 4), ("TextCNN", 32), ("LSTM", 64), ("GRU", 32)]
LEARNING_RATE, MOMENTUM = 1e-4, 0.9  # so slow that the one batch is never learnt, and gradients stay usual
