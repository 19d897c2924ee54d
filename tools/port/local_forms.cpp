// The forms that keep a site's state in its own function.

#include <algorithm>

#include "coverage.hpp"
#include "detail/format.hpp"
#include "effects.hpp"
#include "forms.hpp"

namespace gantry::port {
namespace {

using detail::str_format;
using Values = std::vector<Value>;

bool encloses_launches(const Site& site, const Statement& statement) {
  return statement.is_in_block() && statement.parent->contains(*site.last_launch);
}

/// Whether the value can be written at the launch in place of where it is set.
bool lasts(const HostFile& file, const Site& site, const Values& values) {
  if (values.size() != 1 || !values[0].setter->is_common) return false;
  const Value& value = values[0];
  const auto is_visible = [&](const Token& token) {
    const Variable* variable = file.semantics.variable(token);
    if (variable == nullptr)
      return !token.is_word() || file.semantics.knows(token) ||
             token.is_any({"sizeof", "int", "float"});
    const Token* name = file.source.token_from(variable->declared_at);
    return name < site.extent.data() || encloses_launches(site, file.statement_of(*name));
  };
  if (!encloses_launches(site, *value.evaluated_in) &&
      !std::ranges::all_of(value.expression, is_visible))
    return false;
  return is_pure(file, value.expression) &&
         !may_change(file, value.expression, site.code_after(*value.evaluated_in), site.handlers,
                     value.is_pointer);
}

bool can_be_passed(const HostFile& file, const Site& site, const Values& values) {
  return (values[0].is_object || values[0].is_pointer) && lasts(file, site, values);
}

class SiteWriter {
 public:
  SiteWriter(Rewriter& rewriter, const Site& site)
      : rewriter_(rewriter), file_(rewriter.file), site_(site) {
    // No jump may pass an initialisation.
    const Statements& function = file_.statements_around(site.extent.front());
    declares_at_top_ = file_.flags.is_c89 || !function.labels.empty();
  }

  void write_list(const Arguments& arguments) {
    std::vector<std::string> addresses;
    for (const Values& values : arguments.parameters) {
      const Value& value = values[0];
      if (!can_be_passed(file_, site_, values)) {
        addresses.push_back("&" + variable_for(values, name_for(value, addresses.size())));
      } else {
        addresses.push_back(as_void_pointer(value));
      }
    }
    const std::string list = addresses.empty() ? rewriter_.null : declare_list(addresses);
    write_launches(list, rewriter_.null);
  }

  void write_typed(const Arguments& arguments, const legacy::KernelParameters& kernel) {
    std::vector<std::string> types;
    std::vector<std::string> values;
    for (const Values& sources : arguments.parameters) {
      const Value& value = sources[0];
      types.push_back(host_type(value, kernel.parameters[types.size()]));
      const std::string passed = can_be_passed(file_, site_, sources)
                                     ? rewriter_.copy(value.expression)
                                     : variable_for(sources, name_for(value, values.size()));
      const Expression given = file_.semantics.expression(value.expression).value_or(Expression{});
      if (value.is_pointer) {
        values.push_back(str_format("*(const {}*)({})", types.back(), passed));
      } else if (given.kind == Expression::Kind::pointer) {
        values.push_back(str_format("gantry::device_ptr({})", passed));
      } else {
        values.push_back(passed);
      }
    }
    const Shape shape = read_shape();
    for (const Call* launch : site_.launches) {
      const auto [function, x, y, stream] = parts_of(*launch);
      const auto extent = [](const std::string& size) {
        return size.find_first_not_of("0123456789") == std::string::npos
                   ? size
                   : str_format("unsigned({})", size);
      };
      std::vector<std::string> groups{
          str_format("{}, {}", function, stream),
          str_format("{{.grid = {{{}, {}}}, .block = {{{}, {}, {}}}{}}}", extent(x), extent(y),
                     extent(shape.x), extent(shape.y), extent(shape.z),
                     shape.shared == "0" ? "" : ", .shared_bytes = " + extent(shape.shared))};
      if (!values.empty()) groups.push_back(detail::join(values, ", "));
      rewriter_.replace(
          *launch, str_format("gantry::try_launch<void({})>", detail::join(types, ", ")), groups);
    }
    finish();
  }

  void write_buffer() {
    if (file_.flags.is_c89)
      throw Obstacle{"C89 cannot initialise an array with the address of a local variable"};
    const Values sizes = values_of(CallKind::set_size, 1, "size_t");
    if (sizes.empty()) return write_launches(rewriter_.null, rewriter_.null);
    std::vector<const Setter*> setters;
    for (const Setter& setter : site_.setters) {
      if (setter.call->sets_parameter()) setters.push_back(&setter);
    }
    std::string bytes = setters.size() == 1 ? own_buffer_of(*setters[0], sizes) : "";
    if (bytes.empty()) bytes = fill_buffer(setters);
    const std::string size = variable_for(sizes, "params_size");
    const std::vector<std::string> items{"CU_LAUNCH_PARAM_BUFFER_POINTER, " + bytes,
                                         "CU_LAUNCH_PARAM_BUFFER_SIZE, &" + size,
                                         "CU_LAUNCH_PARAM_END"};
    const std::string extra = fresh("extra");
    const std::string start = rewriter_.declaration("void*", extra + "[] = {");
    if (declares_at_top_) {
      top_.push_back(rewriter_.wrapped(top_offset(), start, items, "};"));
    } else {
      before_launches_.push_back(rewriter_.wrapped(launch_offset(), start, items, "};"));
    }
    const bool may_be_empty =
        setters.empty() ||
        (!has_known_layout(file_, site_) && std::ranges::none_of(setters, &Setter::is_common));
    write_launches(rewriter_.null,
                   may_be_empty ? str_format("{} ? {} : {}", size, extra, rewriter_.null) : extra);
  }

 private:
  struct Shape {
    std::string x, y, z, shared;
  };

  struct LaunchParts {
    std::string function, x, y, stream;
  };

  std::string fresh(const std::string& wanted) {
    return rewriter_.fresh_name(site_.extent.front(), wanted);
  }

  std::string name_for(const Value& value, std::size_t index) const {
    const auto variable = std::ranges::find_if(value.expression, [&](const Token& token) {
      return file_.semantics.variable(token) != nullptr;
    });
    if (value.expression.back().is_word() && value.is_object)
      return str_format("{}_arg", value.expression.back().text);
    return variable != value.expression.end() ? str_format("{}_arg", variable->text)
                                              : str_format("arg{}", index);
  }

  std::string host_type(const Value& value,
                        const legacy::KernelParameters::Parameter& parameter) const {
    if (parameter.kind == DeclaredKind::floating &&
        (value.type == "float" || value.type == "double"))
      return value.type;
    const bool is_integer =
        value.setter->call->kind == CallKind::set_integer ||
        file_.semantics.expression(value.expression).value_or(Expression{}).is_address;
    return str_format(
        "gantry::{}<{}>",
        is_integer && !value.is_pointer && !parameter.is_aggregate ? "AnyInteger" : "Untyped",
        parameter.size);
  }

  std::string as_void_pointer(const Value& value) {
    std::string expression = rewriter_.copy(value.expression);
    if (value.is_pointer) return expression;
    // The setter's own cast shows that one is needed where the compiler cannot tell.
    const std::optional<Expression> object = file_.semantics.expression(value.expression);
    const bool needs_cast = object ? object->is_const : !token_before(value.expression)[-1].is(",");
    if (!needs_cast) return str_format("&{}", expression);
    const bool has_space = rewriter_.declaration("void*", "").ends_with('*');
    return str_format("{}&{}", has_space ? "(void *)" : "(void*)", expression);
  }

  Values values_of(CallKind kind, std::size_t argument, const std::string& type) const {
    Values values;
    for (const Setter& setter : site_.setters) {
      if (setter.call->kind == kind)
        values.push_back({&setter, setter.call->arguments[argument], &setter.statement(), type});
    }
    return values;
  }

  /// Declares a variable that each setter gives its value to, and returns its name.
  std::string variable_for(const Values& values, const std::string& wanted) {
    const std::string name = fresh(wanted);
    const std::string declaration = rewriter_.declaration(values[0].type, name);
    const Setter& first = *values[0].setter;
    const bool is_in_place = values.size() == 1 && !declares_at_top_ && first.is_common &&
                             encloses_launches(site_, first.statement());
    if (!is_in_place) top_.push_back(declaration + ";");
    for (const Value& value : values)
      statements_[value.setter].push_back(str_format("{} = {};", is_in_place ? declaration : name,
                                                     rewriter_.copy(value.expression)));
    return name;
  }

  Shape read_shape() {
    const auto part = [&](CallKind kind, std::size_t argument, const char* name) {
      const Values values = values_of(kind, argument, "unsigned int");
      if (values.empty()) return std::string("0");
      const auto is_same_literal = [&](const Value& value) {
        return value.expression.size() == 1 && !value.expression[0].is_word() &&
               are_alike(value.expression, values[0].expression);
      };
      const bool is_direct =
          std::ranges::all_of(values, is_same_literal) || lasts(file_, site_, values);
      return is_direct ? rewriter_.copy(values[0].expression) : variable_for(values, name);
    };
    return {part(CallKind::set_shape, 1, "block_x"), part(CallKind::set_shape, 2, "block_y"),
            part(CallKind::set_shape, 3, "block_z"), part(CallKind::set_shared, 1, "shared_bytes")};
  }

  std::string declare_list(const std::vector<std::string>& addresses) {
    const std::string name = fresh("args");
    // It goes where the last parameter was set, under any comment on those, if all is in scope
    // there.
    const Setter* last = nullptr;
    for (const Setter& setter : site_.setters) {
      if (setter.is_common && setter.call->sets_parameter()) last = &setter;
    }
    const bool is_at_setter = last != nullptr && encloses_launches(site_, last->statement());
    std::vector<std::string>& place = is_at_setter ? statements_[last] : before_launches_;
    if (declares_at_top_) {
      top_.push_back(rewriter_.declaration("void*", str_format("{}[{}];", name, addresses.size())));
      for (std::size_t i = 0; i < addresses.size(); ++i)
        place.push_back(str_format("{}[{}] = {};", name, i, addresses[i]));
    } else {
      const std::size_t offset =
          is_at_setter ? last->statement().tokens[0].range.begin : launch_offset();
      place.push_back(rewriter_.wrapped(offset, rewriter_.declaration("void*", name + "[] = {"),
                                        addresses, "};"));
    }
    return name;
  }

  /// The program's own buffer, if one setter passes all the bytes and they last; otherwise empty.
  std::string own_buffer_of(const Setter& setter, const Values& sizes) {
    const Call& call = *setter.call;
    if (call.kind != CallKind::set_bytes || declares_at_top_ || sizes.size() != 1 ||
        file_.source.text(call.arguments[1]) != "0")
      return "";
    const Value bytes = value_of(file_, setter, 0);
    const bool is_whole =
        are_alike(call.arguments[3], sizes[0].expression) && is_pure(file_, call.arguments[3]);
    return is_whole && encloses_launches(site_, setter.statement()) && lasts(file_, site_, {bytes})
               ? as_void_pointer(bytes)
               : "";
  }

  std::string fill_buffer(const std::vector<const Setter*>& setters) {
    const std::string name = fresh("params");
    // Another build may have wider types, and an unknown layout any size.
    constexpr std::size_t usual = 4096;
    const auto is_early = [&](const Setter* setter) {
      return bytes_of(file_, *setter->call).value_or(Range{0, usual}).end <= usual / 2;
    };
    const bool is_small = has_known_layout(file_, site_) &&
                          std::ranges::all_of(setters, is_early) &&
                          total_size_of(file_, site_) <= usual / 2;
    top_.push_back(
        str_format("unsigned char {}[{}] = {{0}};", name, is_small ? usual : largest_parameters));
    for (const Setter* setter : setters) {
      const std::vector<Tokens>& arguments = setter->call->arguments;
      const std::string offset = rewriter_.copy(arguments[1]);
      std::string target = name;
      if (arguments[1].size() != 1) {
        target = str_format("&{}[{}]", name, offset);
      } else if (offset != "0") {
        target = str_format("{} + {}", name, offset);
      }
      const Value value = value_of(file_, *setter, 0);
      std::string& statement = statements_[setter].emplace_back();
      if (setter->call->kind == CallKind::set_bytes) {
        statement = str_format("memcpy({}, {}, {});", target, rewriter_.copy(arguments[2]),
                               rewriter_.copy(arguments[3]));
      } else if (value.is_object) {
        statement =
            str_format("memcpy({}, {}, sizeof({}));", target, as_void_pointer(value), value.type);
      } else {
        const std::string local =
            mentions(setter->call->tokens, {"value"}) || file_.definitions.has("value")
                ? fresh("word")
                : "value";
        statement = str_format("{{ {0} {1} = {2}; memcpy({3}, &{1}, sizeof {1}); }}", value.type,
                               local, rewriter_.copy(arguments[2]), target);
      }
    }
    return name;
  }

  LaunchParts parts_of(const Call& launch) const {
    const auto argument = [&](std::size_t i, const std::string& absent) {
      return i < launch.arguments.size() ? file_.source.text(launch.arguments[i]) : absent;
    };
    return {argument(0, ""), argument(1, "1"), argument(2, "1"), argument(3, rewriter_.null)};
  }

  void write_launches(const std::string& list, const std::string& extra) {
    const Shape shape = read_shape();
    for (const Call* launch : site_.launches) {
      const auto [function, x, y, stream] = parts_of(*launch);
      rewriter_.replace(*launch, "cuLaunchKernel",
                        {str_format("{}, {}, {}, 1", function, x, y),
                         str_format("{}, {}, {}", shape.x, shape.y, shape.z),
                         str_format("{}, {}, {}, {}", shape.shared, stream, list, extra)});
    }
    finish();
  }

  std::size_t launch_offset() const { return site_.around_launches->tokens[0].range.begin; }

  /// Where declarations go that must be seen by every statement of the site.
  std::size_t top_offset() const {
    const Token& first = site_.extent.front();
    const auto is_compiled_with_it = [&](const Token& token) {
      return file_.source.encloses(first.branch, token.branch);
    };
    if (!declares_at_top_ && std::ranges::all_of(site_.extent, is_compiled_with_it))
      return first.range.begin;
    // A switch jumps past the start of its block.
    const Statement* block = site_.block;
    while (block->kind != Statement::Kind::block || block->parent->tokens[0].is("switch"))
      block = block->parent;
    const Token* brace = block->tokens.data();
    const auto directives = file_.source.directives_in({brace->range.end, brace[1].range.begin});
    return directives.empty() ? brace[1].range.begin : directives.front().tokens[0].range.begin;
  }

  void finish() {
    rewriter_.edits.insert_before(top_offset(), top_);
    rewriter_.edits.insert_before(launch_offset(), before_launches_);
    for (const Setter& setter : site_.setters) rewriter_.replace(setter, statements_[&setter]);
  }

  Rewriter& rewriter_;
  const HostFile& file_;
  const Site& site_;
  bool declares_at_top_ = false;
  std::vector<std::string> top_;
  std::vector<std::string> before_launches_;
  std::map<const Setter*, std::vector<std::string>> statements_;  ///< that take each one's place
};

}  // namespace

bool can_write_list(const HostFile& file, const Site& site, const Arguments& arguments) {
  // The sizes go without being evaluated.
  const bool are_sizes_pure = std::ranges::all_of(site.setters, [&](const Setter& setter) {
    const Call& call = *setter.call;
    return (call.kind != CallKind::set_size && call.kind != CallKind::set_bytes) ||
           is_pure(file, call.arguments.back());
  });
  return are_sizes_pure && std::ranges::all_of(arguments.parameters, [&](const Values& values) {
           const auto fits_variable = [&](const Value& value) {
             return !value.type.empty() && value.type == values[0].type;
           };
           return can_be_passed(file, site, values) || std::ranges::all_of(values, fits_variable);
         });
}

void write_list(Rewriter& rewriter, const Site& site, const Arguments& arguments,
                const legacy::KernelParameters* typed_kernel) {
  SiteWriter writer{rewriter, site};
  if (typed_kernel != nullptr) return writer.write_typed(arguments, *typed_kernel);
  writer.write_list(arguments);
}

void write_buffer(Rewriter& rewriter, const Site& site) {
  SiteWriter{rewriter, site}.write_buffer();
}

}  // namespace gantry::port
