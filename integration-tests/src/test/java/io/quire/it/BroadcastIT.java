package io.quire.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A broadcast table behaves as a table of one MySQL, and its copies stay identical. */
class BroadcastIT {
  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void serve() {
    deployment = new Deployment("copies", "b: { method: broadcast }").serve();
  }

  @Test
  void isCreatedAndDroppedEverywhereAndReadInHome() {
    twin.create("b", "id INT KEY, CONSTRAINT c CHECK (id > 0)");
    assertThat(shards.objects()).contains("home.b", "s0.b", "s1.b");
    twin.agree("SELECT COUNT(*) FROM b x, b y", "SET @n = (SELECT MAX(id) FROM b)", "SHOW TABLES");
    twin.refused("RENAME TABLE b TO c");
    twin.agree("TRUNCATE b", "DROP TABLE b");
    assertThat(shards.objects()).doesNotContain("home.b", "s0.b", "s1.b");
    twin.failAlike("SELECT * FROM b");
  }
}
