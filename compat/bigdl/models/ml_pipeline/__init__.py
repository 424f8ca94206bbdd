"""An older home of `bigdl.dlframes`."""
