"""The parts of the TensorRT back end: workers send jobs, and a consumer batches them."""
