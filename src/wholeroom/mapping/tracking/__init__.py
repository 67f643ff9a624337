"""Dense RGB-D odometry and relocalisation."""
