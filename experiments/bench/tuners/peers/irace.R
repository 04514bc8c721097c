# One run of irace. It asks for each test with a line on standard output, and reads the cost from standard input.
# Arguments: the parameters' table, the budget, the seed, the number of instances, the statistical test,
# and a table of initial configurations, which may be empty.
suppressPackageStartupMessages(library(irace))
arguments <- commandArgs(trailingOnly = TRUE)
answers <- file("stdin", open = "r")
parameters <- readParameters(text = arguments[1], digits = 15)

say <- function(word, configuration, ...) {
  cat(word, ..., as.character(configuration[parameters$names]), "\n")
  flush(stdout())
}

runner <- function(experiment, scenario) {
  say("@test", experiment$configuration, experiment$seed, experiment$instance)
  list(cost = as.numeric(readLines(answers, n = 1)))
}

elites <- irace(list(
  parameters = parameters,
  targetRunner = runner,
  maxExperiments = as.integer(arguments[2]),
  seed = as.integer(arguments[3]),
  instances = as.character(seq_len(as.integer(arguments[4])) - 1),
  testType = arguments[5],
  initConfigurations = if (nzchar(arguments[6])) readConfigurationsFile(text = arguments[6], parameters = parameters),
  logFile = "",
  quiet = TRUE
))
say("@winner", elites[1, ])
