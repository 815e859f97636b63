# Writes rqss.csv: fitted values of quantreg's rqss on additive.csv, at the given lambdas.
library(quantreg)
d <- read.csv("additive.csv")
d$k <- ceiling(2 * d$a)
control <- sfn.control(small = 1e-12)
fitted_by <- function(formula, tau) {
  fit <- rqss(formula, tau = tau, data = d, control = control)
  d$y - fit$resid[seq_len(nrow(d))]
}
fits <- data.frame(
  plain = fitted_by(y ~ z + g + qss(a, lambda = 1.3) + qss(b, lambda = 4.1), 0.5),
  shaped = fitted_by(
    y ~ z + qss(a, lambda = 0.7) + qss(b, constraint = "CI", lambda = 0.9), 0.83
  ),
  steps = fitted_by(
    y ~ z + qss(b, lambda = 1.1) + qss(k, constraint = "D", Dorder = 0, lambda = 2.3), 0.27
  )
)
write.csv(signif(fits, 10), "rqss.csv", row.names = FALSE)
