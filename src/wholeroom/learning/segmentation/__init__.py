"""2D segmentation of any task: reading its data, training, labelling and scoring."""
