package io.quire.gateway.cli;

import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** SIGHUP. Java offers it only in a class that the compiler warns of, and some systems lack. */
final class Hangup {
  private static final Logger LOG = LoggerFactory.getLogger(Hangup.class);

  private Hangup() {}

  static void handle(Runnable action) {
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> handler = Class.forName("sun.misc.SignalHandler");
      Object proxy =
          MethodHandleProxies.asInterfaceInstance(
              handler,
              MethodHandles.dropArguments(
                  MethodHandles.publicLookup()
                      .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
                      .bindTo(action),
                  0,
                  signal));
      Object before =
          signal
              .getMethod("handle", signal, handler)
              .invoke(null, signal.getConstructor(String.class).newInstance("HUP"), proxy);
      if (handler.getField("SIG_IGN").get(null).equals(before)) {
        LOG.warn("SIGHUP is ignored, as under nohup. Reload with RELOAD QUIRE MAP.");
      }
    } catch (ReflectiveOperationException unavailable) {
      LOG.warn("SIGHUP cannot be caught here. Reload with RELOAD QUIRE MAP.");
    }
  }
}
