"""Terms to design matrices, and the fits and variances that estimators share."""
