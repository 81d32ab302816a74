#pragma once

#include <format>

// The build includes this in every translation unit. In C++23 mode libstdc++ instantiates all of std::vformat in each
// one that calls it, which triples the compile time of a small file.
#ifdef __GLIBCXX__
extern template std::format_context::iterator std::__format::__do_vformat_to<char, 1>(std::format_context::iterator,
                                                                                      std::string_view,
                                                                                      std::format_context&);
#endif
