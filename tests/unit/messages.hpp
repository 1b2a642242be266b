#pragma once

#include <doctest/doctest.h>

#include <cubin/error.hpp>
#include <vector>

template <typename Work>
void check_says(const Work& work, const std::vector<std::string>& phrases) {
  std::string message = "nothing was thrown";
  try {
    work();
  } catch (const cubin::Error& error) {
    message = error.what();
  }
  for (const std::string& phrase : phrases)
    CHECK_MESSAGE(message.find(phrase) != std::string::npos, phrase, " is not in: ", message);
}

/// The expression must throw an Error that has all the phrases.
#define CHECK_SAYS(expression, ...) check_says([&] { static_cast<void>(expression); }, {__VA_ARGS__})
