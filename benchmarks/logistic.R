# Rscript logistic.R FOLDER
# Reads arrays of doubles from FOLDER, and writes the least time and the solutions to FOLDER/output.

in_folder <- function(name) file.path(commandArgs(trailingOnly = TRUE)[1], name)
input <- function(name) readBin(in_folder(name), "double", file.size(in_folder(name)) / 8)

suppressPackageStartupMessages(library(glmnet))
y <- input("y")
X <- matrix(input("X"), length(y))
lambdas <- input("lambdas") / length(y)
alpha <- input("l1_ratio")
threshold <- input("threshold")

times <- c()
while (length(times) < 2 || sum(times) < input("repeat_seconds")) {
  start <- proc.time()
  # Version 5 warns that it has renamed `thresh`, and earlier ones know no other name.
  fit <- suppressWarnings(
    glmnet(X, y, "binomial", alpha = alpha, lambda = lambdas, standardize = FALSE, thresh = threshold)
  )
  times <- c(times, sum((proc.time() - start)[1:2]))
}
writeBin(c(min(times), rbind(fit$a0, as.matrix(fit$beta))), in_folder("output"))
