# Run in this folder. Records quantreg's estimates and standard errors in quantreg.csv.

suppressPackageStartupMessages(library(quantreg))
engel <- read.csv("engel.csv")
simulated <- read.csv("simulated.csv")
models <- list(
  engel = function(tau) rq(foodexp ~ income, tau, engel),
  simulated = function(tau) rq(y ~ size + noise + treated, tau, simulated),
  weighted = function(tau) rq(y ~ size + noise + treated, tau, simulated, weights = weight)
)

rows <- list()
for (data in names(models)) {
  for (tau in c(0.05, 0.1, 0.25, 0.5, 0.75, 0.9)) {
    fit <- models[[data]](tau)
    errors <- sapply(c("iid", "nid", "ker"), function(se) coef(summary(fit, se = se))[, 2])
    rows <- c(rows, list(data.frame(data, tau, coef = signif(coef(fit), 9), signif(errors, 9))))
  }
}
write.csv(do.call(rbind, rows), "quantreg.csv", row.names = FALSE, quote = FALSE)
cat("quantreg", format(packageVersion("quantreg")), "\n")
