"""What `compile` makes of names. A star import also brings the losses, and all of `optim.optimizer`."""

# isort: off
from bigdl.dllib.optim.optimizer import *
from bigdl.dllib.keras.objectives import *  # whose MAE is the loss
from bigdl._lite.keras.strings_2x import *
from bigdl.dllib.keras import metrics
