// Ops on a tensor's bytes.
