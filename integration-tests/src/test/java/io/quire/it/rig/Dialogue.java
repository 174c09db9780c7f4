package io.quire.it.rig;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;

/** A conversation with one server, which notes down what it is told. */
public interface Dialogue {
  void hold(MySql server, List<Object> notes) throws Exception;

  /** Holds it with the oracle and with the gateway, and gives the notes, which must be equal. */
  static List<String> alike(Deployment deployment, Dialogue dialogue) throws Exception {
    List<String> expected = notes(dialogue, Servers.shared().oracle());
    List<String> actual = notes(dialogue, deployment.gateway());
    List<String> differences = new ArrayList<>();
    for (int i = 0; i < Math.min(actual.size(), expected.size()); i++) {
      if (!actual.get(i).equals(expected.get(i))) {
        differences.add(
            "Note %d is %s\n  should be %s"
                .formatted(i, Client.shorten(actual.get(i)), Client.shorten(expected.get(i))));
      }
    }
    if (!differences.isEmpty()) {
      throw new AssertionError(differences.size() + " differ. " + String.join("\n", differences));
    }
    assertThat(actual).isNotEmpty().hasSameSizeAs(expected);
    return actual;
  }

  private static List<String> notes(Dialogue dialogue, MySql server) throws Exception {
    List<Object> notes = new ArrayList<>();
    dialogue.hold(server, notes);
    return notes.stream().map(String::valueOf).toList();
  }
}
