# quantreg's side of additive.py. The arguments are a folder with data.csv, a formula in which
# lam[k] stands for the lambdas, the levels, and the lambdas of each level in turn or "aic".
# It prints the seconds, and the sum of the objectives.
suppressMessages(library(quantreg))
arguments <- commandArgs(trailingOnly = TRUE)
numbers <- function(text) as.numeric(strsplit(text, ",")[[1]])
d <- read.csv(file.path(arguments[1], "data.csv"))
formula <- as.formula(arguments[2])
taus <- numbers(arguments[3])

# With several terms the factorisation outgrows the default work space, by this much.
points <- sapply(d[grepl("^x", names(d))], function(x) length(unique(x)))
room <- if (length(points) > 1) ceiling(0.5 * sum(points)^2 + 1e5)
control <- sfn.control(tmpmax = room, nnzlmax = room, nsubmax = room, warn.mesg = FALSE)

fit_at <- function(tau, lambdas) {
  lam <<- lambdas
  rqss(formula, tau = tau, data = d, control = control)
}
fit_all <- function() {
  if (arguments[4] == "aic") {
    return(lapply(taus, function(tau) {
      schwarz <- function(exponent) AIC(fit_at(tau, 10^exponent), k = -1)
      fit_at(tau, 10^optimize(schwarz, c(-1, 3), tol = 0.05)$minimum)
    }))
  }
  lambdas <- matrix(numbers(arguments[4]), ncol = length(taus))
  lapply(seq_along(taus), function(k) fit_at(taus[k], lambdas[, k]))
}
objective <- function(fit) fit$fidelity + sum(abs(fit$resid[-seq_len(fit$n)])) / 2

# The first call loads packages, so a small one goes before the clock starts.
invisible(rqss(y ~ qss(x0), data = d[1:50, ]))
seconds <- c()
while (sum(seconds) < 1) seconds <- c(seconds, system.time(fits <- fit_all())[["user.self"]])
cat(min(seconds), format(sum(sapply(fits, objective)), digits = 15))
