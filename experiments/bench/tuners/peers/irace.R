# One run of irace. It asks for each test with a line on standard output, and reads the cost from standard input.
# With a time budget, the cost is the time too.
# Arguments: the parameters' table, the number of instances, a table of initial configurations, which may be
# empty, and then the names and values of further scenario options.
suppressPackageStartupMessages(library(irace))
arguments <- commandArgs(trailingOnly = TRUE)
answers <- file("stdin", open = "r")
parameters <- readParameters(text = arguments[1], digits = 15)

say <- function(word, configuration, ...) {
  cat(word, ..., as.character(configuration[parameters$names]), "\n")
  flush(stdout())
}

runner <- function(experiment, scenario) {
  bound <- if (scenario$capping) experiment$bound else Inf
  say("@test", experiment$configuration, experiment$seed, experiment$instance, bound)
  cost <- as.numeric(readLines(answers, n = 1))
  list(cost = cost, time = if (scenario$maxTime > 0) cost)
}

pairs <- matrix(arguments[-(1:3)], nrow = 2)
settings <- setNames(lapply(pairs[2, ], type.convert, as.is = TRUE), pairs[1, ])

elites <- irace(c(settings, list(
  parameters = parameters,
  targetRunner = runner,
  instances = as.character(seq_len(as.integer(arguments[2])) - 1),
  initConfigurations = if (nzchar(arguments[3])) readConfigurationsFile(text = arguments[3], parameters = parameters),
  logFile = "",
  quiet = TRUE
)))
say("@winner", elites[1, ])
