"""What only the developers' scripts at the top of `bench/` use."""
