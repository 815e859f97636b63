# Rscript elastic_net.R PACKAGE FOLDER
# Reads arrays of doubles from FOLDER, and writes the least time and the solutions to FOLDER/output.

arguments <- commandArgs(trailingOnly = TRUE)
in_folder <- function(name) file.path(arguments[2], name)
input <- function(name) readBin(in_folder(name), "double", file.size(in_folder(name)) / 8)
suppressPackageStartupMessages(library(arguments[1], character.only = TRUE))

y <- input("y")
X <- matrix(input("X"), length(y))
tau <- input("tau")
share <- input("l1_ratio")
lambdas <- input("lambdas") / length(y) # the peers take the mean loss

solver <- switch(arguments[1],
  conquer = function() {
    # Its ridge has no factor of one half.
    total <- share + (1 - share) / 2
    fit <- conquer.reg(X, y, total * lambdas, tau, penalty = "elastic", para.elastic = share / total)
    as.matrix(fit$coeff)[, order(fit$lambda, decreasing = TRUE)]
  },
  hdqr = function() {
    ridge <- input("fixed_ridge") / length(y)
    fit <- hdqr(X, y, tau, lambda = share * lambdas, lam2 = ridge, standardize = FALSE)
    rbind(fit$b0, as.matrix(fit$beta))
  },
  hqreg = function() hqreg_raw(X, y, "quantile", tau = tau, alpha = share, lambda = lambdas)$beta
)

times <- c()
while (sum(times) < input("repeat_seconds")) {
  times <- c(times, sum(system.time(solutions <- suppressWarnings(solver()))[1:2]))
}
writeBin(c(min(times), as.vector(solutions)), in_folder("output"))
