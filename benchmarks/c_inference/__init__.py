"""BigDL's LeNet-5 from a static C program, beside ONNX Runtime, and ResNet-50 beside Python."""
