"""Read and write S3 objects, as skills for AI agents."""
