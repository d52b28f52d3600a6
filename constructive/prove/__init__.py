"""The prover: subdivision of the domain over polynomial models in float64."""
