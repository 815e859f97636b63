# Rscript analyses.R FOLDER
# Runs quantreg's side of analyses.py on the data in FOLDER, and prints the least time of each.

suppressPackageStartupMessages(library(quantreg))
folder <- commandArgs(trailingOnly = TRUE)[1]
engel <- read.csv(file.path(folder, "engel.csv"))
wages <- read.csv(file.path(folder, "wages.csv"))
data(barro)
write.csv(barro, file.path(folder, "barro.csv"), row.names = FALSE)

engel_analysis <- function(se) {
  fits <- rq(foodexp ~ income, 1:19 / 20, engel)
  list(summary(fits, se = se), anova(fits))
}

# The cluster bootstrap, of 200 resamples by default, is quantreg's only method for clusters.
wage_equation <- function() {
  model <- lwage ~ educ + exper + I(exper^2) + union + married + factor(occupation) + factor(year)
  lapply(c(0.1, 0.25, 0.5, 0.75, 0.9), function(tau) {
    summary(rq(model, tau, wages, method = "fn"), se = "boot", cluster = wages$nr)
  })
}

least_time <- function(run) {
  times <- c()
  while (sum(times) < 1) {
    start <- Sys.time()
    suppressWarnings(run())
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  min(times)
}

cat(
  least_time(function() engel_analysis("rank")),
  least_time(function() engel_analysis("nid")),
  least_time(wage_equation),
  anova(rq(y.net ~ lgdp2 + mse2 + fse2 + fhe2 + mhe2, c(0.1, 0.9), barro))$table$Tn
)
