// The forms that keep a site's state in its own function.

#include <algorithm>
#include <array>

#include "rewriter.hpp"

namespace gantry::port {
namespace {

using detail::str_format;
using Texts = std::vector<std::string>;

/// Whether the value can be written at the launch in place of where it is set.
bool lasts(const HostFile& file, const Site& site, const Value& value) {
  return is_pure(file, value.expression) &&
         !may_change(file, value.expression, site.code_after(*value.evaluated_in), site.handlers,
                     value.is_pointer);
}

bool can_be_passed(const HostFile& file, const Site& site, const Value& value) {
  return (value.is_object || value.is_pointer) && lasts(file, site, value);
}

class SiteWriter {
 public:
  SiteWriter(Rewriter& rewriter, const Site& site)
      : rewriter_(rewriter), file_(rewriter.file), site_(site) {
    may_initialise_ =
        file_.flags.is_c || file_.statements_around(site.extent.front()).labels.empty();
  }

  void write_list(const std::vector<Value>& arguments) {
    Texts addresses;
    const Setter* last = nullptr;
    for (const Value& value : arguments) {
      addresses.push_back(can_be_passed(file_, site_, value)
                              ? address_of(value)
                              : "&" + variable_for(value, name_for(value, addresses.size())));
      last = std::max(last, value.setter);
    }
    write_launches(last == nullptr ? rewriter_.null : declare_array(*last, "args", addresses),
                   rewriter_.null);
  }

  void write_typed(const std::vector<Value>& arguments, const KernelParameters& kernel) {
    Texts types;
    Texts values;
    for (const Value& value : arguments) {
      types.push_back(host_type(value, kernel.parameters[types.size()]));
      std::string passed = can_be_passed(file_, site_, value)
                               ? rewriter_.copy(value.expression)
                               : variable_for(value, name_for(value, values.size()));
      if (value.is_pointer) {
        passed = str_format("*(const {}*)({})", types.back(), passed);
      } else if (file_.semantics.expression(value.expression).kind == Expression::Kind::pointer) {
        passed = str_format("gantry::device_ptr({})", passed);
      }
      values.push_back(passed);
    }
    const auto extent = [](const std::string& size) {
      return size.find_first_not_of("0123456789") == std::string::npos
                 ? size
                 : str_format("unsigned({})", size);
    };
    const auto [x, y, z, shared] = read_shape();
    for (const Call* launch : site_.launches) {
      const auto [function, width, height, stream] = parts_of(*launch);
      Texts groups{str_format("{}, {}", function, stream),
                   str_format("{{.grid = {{{}, {}}}, .block = {{{}, {}, {}}}{}}}", extent(width),
                              extent(height), extent(x), extent(y), extent(z),
                              shared == "0" ? "" : ", .shared_bytes = " + extent(shared))};
      if (!values.empty()) groups.push_back(detail::join(values, ", "));
      replace_launch(*launch, str_format("gantry::try_launch<void({})>", detail::join(types, ", ")),
                     groups);
    }
    replace_setters();
  }

  void write_buffer() {
    const Setter* size = site_.setter_of(CallKind::set_size);
    if (size == nullptr) return write_launches(rewriter_.null, rewriter_.null);
    const Setter* own = whole_buffer_of(file_, site_);
    if (own != nullptr && !lasts(file_, site_, value_of(file_, *own, 0))) own = nullptr;
    const std::string bytes = own != nullptr ? address_of(value_of(file_, *own, 0)) : fill_buffer();
    const std::string total =
        variable_for({size, size->call->arguments[1], "size_t"}, "params_size");
    Texts items{"CU_LAUNCH_PARAM_BUFFER_POINTER", bytes, "CU_LAUNCH_PARAM_BUFFER_SIZE",
                "&" + total};
    // A key stays on one line with its value.
    if (may_initialise_) items = {items[0] + ", " + items[1], items[2] + ", " + items[3]};
    items.emplace_back("CU_LAUNCH_PARAM_END");
    const std::string extra = declare_array(*std::max(own, size), "extra", items);
    // The driver refuses a buffer of no bytes.
    const bool may_be_empty = std::ranges::none_of(site_.setters, [](const Setter& one) {
      return one.always_runs && one.call->sets_parameter();
    });
    write_launches(rewriter_.null,
                   may_be_empty ? str_format("{} ? {} : {}", total, extra, rewriter_.null) : extra);
  }

 private:
  std::string fresh(const std::string& wanted) {
    return rewriter_.fresh_name(site_.extent.front(), wanted);
  }

  std::string name_for(const Value& value, std::size_t index) const {
    const auto is_variable = [&](const Token& token) {
      return file_.semantics.variable(token) != nullptr;
    };
    const auto variable = std::ranges::find_if(value.expression, is_variable);
    if (value.is_object && value.expression.back().is_word())
      return str_format("{}_arg", value.expression.back().text);
    return variable != value.expression.end() ? str_format("{}_arg", variable->text)
                                              : str_format("arg{}", index);
  }

  std::string host_type(const Value& value, const KernelParameters::Parameter& parameter) const {
    if (parameter.kind == DeclaredKind::floating &&
        (value.type == "float" || value.type == "double"))
      return value.type;
    const bool is_integer = value.setter->call->kind == CallKind::set_integer ||
                            file_.semantics.expression(value.expression).is_address;
    return str_format(
        "gantry::{}<{}>",
        is_integer && !value.is_pointer && !parameter.is_aggregate ? "AnyInteger" : "Untyped",
        parameter.size);
  }

  std::string address_of(const Value& value) {
    std::string expression = rewriter_.copy(value.expression);
    if (value.is_pointer) return expression;
    // The setter's own cast shows that one is needed where the compiler cannot tell.
    const Expression object = file_.semantics.expression(value.expression);
    const bool needs_cast =
        object.size != 0 ? object.is_const : !token_before(value.expression)[-1].is(",");
    if (!needs_cast) return "&" + expression;
    return (rewriter_.declaration("void*", "").ends_with('*') ? "(void *)&" : "(void*)&") +
           expression;
  }

  /// Has the value's setter declare a variable for it, and returns that variable's name.
  std::string variable_for(const Value& value, const std::string& wanted) {
    const std::string name = fresh(wanted);
    const std::string declaration = rewriter_.declaration(value.type, name);
    Texts& statements = statements_[value.setter];
    if (!may_initialise_) statements.push_back(declaration + ";");
    statements.push_back(str_format("{} = {};", may_initialise_ ? declaration : name,
                                    rewriter_.copy(value.expression)));
    return name;
  }

  /// The same for an array of addresses.
  std::string declare_array(const Setter& place, const std::string& wanted, const Texts& items) {
    const std::string name = fresh(wanted);
    Texts& statements = statements_[&place];
    if (may_initialise_) {
      const std::string start = rewriter_.declaration("void*", name + "[] = {");
      const std::string margin = file_.source.indent_at(place.statement().tokens[0].range.begin) +
                                 std::string(start.size(), ' ');
      statements.push_back(start + rewriter_.edits.wrapped(items, margin) + "};");
      return name;
    }
    statements.push_back(rewriter_.declaration("void*", str_format("{}[{}];", name, items.size())));
    for (std::size_t i = 0; i < items.size(); ++i)
      statements.push_back(str_format("{}[{}] = {};", name, i, items[i]));
    return name;
  }

  /// The block's three extents, and the shared memory.
  std::array<std::string, 4> read_shape() {
    const auto part = [&](CallKind kind, std::size_t argument, const char* name) -> std::string {
      const Setter* setter = site_.setter_of(kind);
      if (setter == nullptr) return "0";
      const Value value{setter, setter->call->arguments[argument], "unsigned int"};
      return lasts(file_, site_, value) ? rewriter_.copy(value.expression)
                                        : variable_for(value, name);
    };
    return {part(CallKind::set_shape, 1, "block_x"), part(CallKind::set_shape, 2, "block_y"),
            part(CallKind::set_shape, 3, "block_z"), part(CallKind::set_shared, 1, "shared_bytes")};
  }

  std::string fill_buffer() {
    const std::string name = fresh("params");
    // Another build may have wider types, and a layout that varies any size.
    constexpr std::size_t usual = 4096;
    const Layout& layout = site_.layout;
    const bool is_small = layout.is_fixed && layout.size != 0 && layout.size <= usual / 2 &&
                          (layout.ever_set >> (usual / 2)).none();
    const std::string declaration =
        str_format("unsigned char {}[{}]", name, is_small ? usual : largest_parameters);
    rewriter_.edits.insert_before(
        site_.extent.front().range.begin,
        may_initialise_
            ? Texts{declaration + " = {0};"}
            : Texts{declaration + ";", str_format("memset({0}, 0, sizeof {0});", name)});
    for (const Setter& setter : site_.setters) {
      if (setter.call->sets_parameter()) statements_[&setter].push_back(copy_into(name, setter));
    }
    return name;
  }

  std::string copy_into(const std::string& buffer, const Setter& setter) {
    const std::vector<Tokens>& arguments = setter.call->arguments;
    const std::string offset = rewriter_.copy(arguments[1]);
    std::string target = arguments[1].size() == 1 ? str_format("{} + {}", buffer, offset)
                                                  : str_format("&{}[{}]", buffer, offset);
    if (offset == "0") target = buffer;
    if (setter.call->kind == CallKind::set_bytes)
      return str_format("memcpy({}, {}, {});", target, rewriter_.copy(arguments[2]),
                        rewriter_.copy(arguments[3]));
    const Value value = value_of(file_, setter, 0);
    if (value.is_object)
      return str_format("memcpy({}, {}, sizeof({}));", target, address_of(value), value.type);
    const bool is_taken =
        mentions(setter.call->tokens, {"value"}) || file_.definitions.has("value");
    return str_format("{{ {0} {1} = {2}; memcpy({3}, &{1}, sizeof {1}); }}", value.type,
                      is_taken ? fresh("word") : "value", rewriter_.copy(arguments[2]), target);
  }

  /// The function, the grid's width and height, and the stream.
  std::array<std::string, 4> parts_of(const Call& launch) const {
    std::array<std::string, 4> parts{"", "1", "1", rewriter_.null};
    for (std::size_t i = 0; i < launch.arguments.size(); ++i)
      parts.at(i) = file_.source.text(launch.arguments[i]);
    return parts;
  }

  void replace_launch(const Call& launch, const std::string& callee, const Texts& groups) {
    constexpr std::size_t furthest = 60;
    const Source& source = file_.source;
    const Range arguments =
        range_of({launch.arguments.front().data(), end_of(launch.arguments.back())});
    const std::size_t line = source.line_start(arguments.begin);
    const std::string indent = source.indent_at(line);
    std::size_t column = arguments.begin - line - indent.size();
    if (line <= launch.name().range.begin) column += callee.size() - launch.name().text.size();
    rewriter_.edits.replace(launch.name().range, callee);
    rewriter_.edits.replace(
        arguments,
        rewriter_.edits.wrapped(groups, indent + std::string(column > furthest ? 8 : column, ' ')));
  }

  void write_launches(const std::string& list, const std::string& extra) {
    const auto [x, y, z, shared] = read_shape();
    for (const Call* launch : site_.launches) {
      const auto [function, width, height, stream] = parts_of(*launch);
      replace_launch(
          *launch, "cuLaunchKernel",
          {str_format("{}, {}, {}, 1", function, width, height), str_format("{}, {}, {}", x, y, z),
           str_format("{}, {}, {}, {}", shared, stream, list, extra)});
    }
    replace_setters();
  }

  void replace_setters() {
    for (const Setter& setter : site_.setters) rewriter_.replace(setter, statements_[&setter]);
  }

  Rewriter& rewriter_;
  const HostFile& file_;
  const Site& site_;
  bool may_initialise_;                        ///< in C++, no jump may pass a declaration that does
  std::map<const Setter*, Texts> statements_;  ///< that take each one's place
};

}  // namespace

bool write_list(Rewriter& rewriter, const Site& site, const std::vector<Value>& arguments,
                const KernelParameters* typed_kernel) {
  const HostFile& file = rewriter.file;
  // The size goes without being evaluated.
  const Setter* size = site.setter_of(CallKind::set_size);
  const auto is_lost = [&](const Value& value) {
    return value.type.empty() && !can_be_passed(file, site, value);
  };
  if ((size != nullptr && !is_pure(file, size->call->arguments[1])) ||
      std::ranges::any_of(arguments, is_lost))
    return false;
  SiteWriter writer{rewriter, site};
  if (typed_kernel != nullptr) {
    writer.write_typed(arguments, *typed_kernel);
  } else {
    writer.write_list(arguments);
  }
  return true;
}

void write_buffer(Rewriter& rewriter, const Site& site) {
  SiteWriter{rewriter, site}.write_buffer();
}

}  // namespace gantry::port
