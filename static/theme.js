// A classic script, so that the chosen theme is set before the first paint.
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
