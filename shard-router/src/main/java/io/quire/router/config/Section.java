package io.quire.router.config;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.Tag;

/** A YAML mapping whose keys are known to be distinct, in the order of the file. */
final class Section {
  /** What messages call the mapping that is the whole file. */
  static final String ROOT = "top level";

  private final ConfigValue whole;
  private final Map<String, ConfigValue> entries = new LinkedHashMap<>();

  private Section(ConfigValue whole, Predicate<String> isShown) {
    this.whole = whole;
    if (whole.isBlank()) {
      return;
    }
    if (!(whole.node() instanceof MappingNode mapping)) {
      throw whole.refuse(
          "This is not a mapping.", "Write key: value pairs, with a space after each colon.");
    }
    for (NodeTuple tuple : mapping.getValue()) {
      String key = keyOf(tuple.getKeyNode());
      if (!isShown.test(key)) {
        throw placeOf(tuple.getKeyNode())
            .refuse(
                "There is an unknown key here, not shown in case it is part of a password.",
                "Check the keys, and put a password that has a comma in quotes.");
      }
      String path = whole.line().key().equals(ROOT) ? key : whole.line().key() + "." + key;
      SourceLocation line = whole.lineOf(tuple.getKeyNode(), path);
      ConfigValue earlier =
          entries.put(key, new ConfigValue(tuple.getValueNode(), line, whole.variables()));
      if (earlier != null) {
        throw line.refuse(
            "This key is also on line " + earlier.line().number() + ".", "Keep one of the two.");
      }
    }
  }

  /** A mapping whose keys are names that the user chooses. */
  static Section ofNames(ConfigValue value) {
    return new Section(value, key -> true);
  }

  /** A mapping that may have only these keys. */
  static Section of(ConfigValue value, List<String> keys) {
    return ofNames(value).only(keys);
  }

  /** Like {@link #of}, but for a place where a comma can turn half a password into a key. */
  static Section ofSecrets(ConfigValue value, List<String> keys) {
    return new Section(value, key -> Spelling.nearest(key, keys).isPresent()).only(keys);
  }

  Map<String, ConfigValue> entries() {
    return Collections.unmodifiableMap(entries);
  }

  Optional<ConfigValue> find(String key) {
    return Optional.ofNullable(entries.get(key));
  }

  ConfigValue require(String key, String remedy) {
    return find(key).orElseThrow(() -> whole.refuse("The key " + key + " is missing.", remedy));
  }

  private Section only(List<String> keys) {
    entries.forEach(
        (key, value) -> {
          if (!keys.contains(key)) {
            throw value.refuse("This key is unknown here.", Spelling.advice(key, keys));
          }
        });
    return this;
  }

  private String keyOf(Node node) {
    SourceLocation line = placeOf(node);
    if (!(node instanceof ScalarNode scalar) || scalar.getValue().isEmpty()) {
      throw line.refuse("A key here is not a name.", "Write name: value.");
    }
    String key = scalar.getValue();
    if (scalar.getTag().equals(Tag.MERGE)) {
      throw line.refuse("Merge keys (<<) are not supported.", "Write the keys out.");
    }
    if (key.indexOf('\u00a0') >= 0) {
      throw line.refuse("A key holds a no-break space.", "Replace it with an ordinary space.");
    }
    if (scalar.isPlain() && key.contains(":")) {
      throw line.refuse("A key runs into its value.", "Put a space after the colon.");
    }
    if (key.contains("${")) {
      throw line.refuse("Only values can read the environment.", "Write the key out.");
    }
    return key;
  }

  private SourceLocation placeOf(Node key) {
    return whole.lineOf(key, whole.line().key());
  }
}
