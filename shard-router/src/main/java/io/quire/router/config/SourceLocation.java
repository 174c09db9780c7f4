package io.quire.router.config;

/**
 * A place in the map, for messages.
 *
 * @param key the dotted path, such as {@code tables.orders.shard_key}
 */
public record SourceLocation(String file, int number, String key) {
  /** A refusal of what stands here. Both arguments are whole sentences. */
  public MapException refuse(String problem, String remedy) {
    String text = ": " + problem + " " + remedy;
    return new MapException(this + text, key + " in the map" + text);
  }

  @Override
  public String toString() {
    return file + " line " + number + ", " + key;
  }
}
