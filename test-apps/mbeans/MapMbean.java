package mbeans;

import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentSkipListMap;
import javax.management.Attribute;
import javax.management.AttributeList;
import javax.management.DynamicMBean;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanInfo;

/** A dynamic MBean that declares every attribute as {@code declaredType}, and returns a new MBeanInfo each time. */
final class MapMbean implements DynamicMBean {
  final Map<String, Callable<Object>> getters = new ConcurrentSkipListMap<>();
  private final String declaredType;

  MapMbean(String declaredType) {
    this.declaredType = declaredType;
  }

  @Override
  public Object getAttribute(String name) {
    try {
      return getters.get(name).call();
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public AttributeList getAttributes(String[] names) {
    AttributeList list = new AttributeList();
    for (String name : names) {
      list.add(new Attribute(name, getAttribute(name)));
    }
    return list;
  }

  @Override
  public MBeanInfo getMBeanInfo() {
    MBeanAttributeInfo[] attributes = getters.keySet().stream()
        .map(name -> new MBeanAttributeInfo(name, declaredType, "About\\\n" + name, true, false, false))
        .toArray(MBeanAttributeInfo[]::new);
    return new MBeanInfo(getClass().getName(), null, attributes, null, null, null);
  }

  @Override
  public void setAttribute(Attribute attribute) {
    throw new UnsupportedOperationException();
  }

  @Override
  public AttributeList setAttributes(AttributeList attributes) {
    throw new UnsupportedOperationException();
  }

  @Override
  public Object invoke(String name, Object[] arguments, String[] signature) {
    throw new UnsupportedOperationException();
  }
}
