package io.quire.router.planner;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The inputs that have been fetched for one statement. */
public final class Inputs {
  public static final Inputs NONE = new Inputs(Map.of());

  private final Map<Input<?>, Object> values;

  private Inputs(Map<Input<?>, Object> values) {
    this.values = values;
  }

  public <T> Inputs with(Input<T> input, T value) {
    Map<Input<?>, Object> more = new HashMap<>(values);
    more.put(input, value);
    return new Inputs(more);
  }

  // The only way in pairs an input with a value of its own type.
  @SuppressWarnings("unchecked")
  <T> @Nullable T get(Input<T> input) {
    return (T) values.get(input);
  }
}
