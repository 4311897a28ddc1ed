using System;
using System.Collections.Generic;
using UnityEngine;

namespace Sightgrid
{
    /// <summary>
    /// Shows each entity in sight as a pooled object that moves smoothly. Disable it to draw them yourself.
    /// </summary>
    [AddComponentMenu("Sightgrid/Remote Entities"), DisallowMultipleComponent]
    [DefaultExecutionOrder(-90)]
    public sealed class RemoteEntities : MonoBehaviour
    {
        private const int MaxPooled = 256;

        [Serializable]
        public struct KindPrefab
        {
            public string kind;
            public GameObject prefab;
        }

        [Tooltip("The prefab for each kind of entity, such as \"player\".")]
        public List<KindPrefab> prefabs = new();

        [Tooltip("For any other kind. Empty is a sphere.")]
        public GameObject defaultPrefab;

        private readonly Dictionary<Entity, EntityView> views = new();
        private readonly Dictionary<GameObject, Stack<EntityView>> pools = new();
        private SightgridConnection connection;

        // The shelf is inactive, so an object on it runs no script: its entity can be set before it wakes.
        private GameObject stage, shelf, sphere;

        /// <summary>The object that shows this entity, or null.</summary>
        public EntityView Find(Entity entity) =>
            entity != null && views.TryGetValue(entity, out EntityView view) ? view : null;

        private void Start() => Bind();

        private void Update()
        {
            if (stage == null) Bind();
            if (stage == null) return;
            foreach (KeyValuePair<Entity, EntityView> pair in views)
                if (pair.Value != null) connection.axes.Place(pair.Value.transform, pair.Key.Pose);
        }

        private void OnDisable()
        {
            if (stage is null) return;
            connection.Client.EntityEntered -= Show;
            connection.Client.EntityLeft -= Hide;
            views.Clear();
            pools.Clear();
            Destroy(stage);
            stage = shelf = sphere = null;
        }

        private void Bind()
        {
            OnDisable();
            connection = GetComponent<SightgridConnection>();
            if (connection == null || !connection.enabled) return;
            // Not under this object, which may itself move or be scaled.
            stage = new GameObject("Sightgrid entities");
            shelf = new GameObject("Shelf");
            DontDestroyOnLoad(stage);
            shelf.transform.SetParent(stage.transform, false);
            shelf.SetActive(false);
            connection.Client.EntityEntered += Show;
            connection.Client.EntityLeft += Hide;
            foreach (Entity entity in new List<Entity>(connection.Client.Others)) Show(entity);
        }

        private void Show(Entity entity)
        {
            if (stage == null || views.ContainsKey(entity)) return;
            GameObject prefab = PrefabFor(entity.Kind);
            if (!pools.TryGetValue(prefab, out Stack<EntityView> pool)) pools[prefab] = pool = new();
            EntityView view = null;
            // A game may have destroyed one.
            while (view == null && pool.Count > 0) view = pool.Pop();
            if (view == null)
            {
                GameObject made = Instantiate(prefab, shelf.transform, false);
                if (!made.TryGetComponent(out view)) view = made.AddComponent<EntityView>();
            }
            view.Entity = entity;
            view.Pool = pool;
            view.name = $"{entity.Kind} {entity.Name}";
            views[entity] = view;
            connection.axes.Place(view.transform, entity.Pose);
            view.transform.SetParent(stage.transform, false);
            view.gameObject.SetActive(true);
        }

        private void Hide(Entity entity)
        {
            if (!views.Remove(entity, out EntityView view) || view == null) return;
            view.gameObject.SetActive(false);
            if (view.Pool.Count < MaxPooled) view.Pool.Push(view);
            else Destroy(view.gameObject);
        }

        private GameObject PrefabFor(string kind)
        {
            foreach (KindPrefab each in prefabs)
                if (each.kind == kind && each.prefab != null) return each.prefab;
            if (defaultPrefab != null) return defaultPrefab;
            if (sphere != null) return sphere;
            sphere = Placeholders.Create(PrimitiveType.Sphere);
            sphere.transform.SetParent(shelf.transform, false);
            sphere.GetComponent<SphereCollider>().enabled = false;
            return sphere;
        }
    }
}
