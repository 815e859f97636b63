# Run in this folder. Records quantreg's estimates and standard errors in quantreg.csv, and its
# rank intervals in quantreg_rank.csv, and its tests in quantreg_tests.csv.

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

# Engel's data repeat three rows, and quantreg's steps through such rows depend on its pivots.
# That shows in the lower tail, where each row is therefore taken once.
models$distinct <- function(tau) rq(foodexp ~ income, tau, unique(engel))
rows <- list()
for (data in names(models)) {
  for (tau in c(0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97)) {
    if (data == (if (tau < 0.1) "engel" else "distinct")) next
    for (level in c(0.8, 0.9, 0.95, 0.99)) {
      ends <- coef(summary(models[[data]](tau), se = "rank", alpha = 1 - level))[, 2:3]
      ends <- signif(ifelse(abs(ends) > 1e300, sign(ends) * Inf, ends), 9)
      rows <- c(rows, list(data.frame(data, tau, level, lower = ends[, 1], upper = ends[, 2])))
    }
  }
}
write.csv(do.call(rbind, rows), "quantreg_rank.csv", row.names = FALSE, quote = FALSE)

rows <- list()
record <- function(data, test, table) {
  numbers <- signif(as.data.frame(lapply(table[c("Tn", "ndf", "ddf", "pvalue")], c)), 10)
  rows[[length(rows) + 1]] <<- data.frame(data, test, numbers)
}
for (data in c("engel", "simulated", "weighted")) {
  fits <- lapply(c(0.25, 0.5, 0.9), models[[data]])
  record(data, "slopes", do.call(anova, fits)$table)
  record(data, "each slope", do.call(anova, c(fits, joint = FALSE))$table)
}
record("simulated", "wald", anova(models$simulated(0.25), rq(y ~ size, 0.25, simulated))$table)
for (data in c("simulated", "weighted")) {
  weights <- if (data == "weighted") simulated$weight
  for (tau in c(0.25, 0.9)) {
    for (candidate in simulated[c("noise", "treated")]) {
      record(data, "rank", rq.test.rank(cbind(1, simulated$size), candidate, simulated$y,
        score = "tau", weights = weights, tau = tau, pvalue = "chisq"
      ))
    }
  }
}
write.csv(do.call(rbind, rows), "quantreg_tests.csv", row.names = FALSE, quote = FALSE)
cat("quantreg", format(packageVersion("quantreg")), "\n")
