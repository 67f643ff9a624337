"""The semantic TSDF: integration, ray casting and meshing."""
